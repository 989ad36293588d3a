"""Settings: their sections, the presets, and how the sources of settings combine."""

from .load import Settings, load_settings

__all__ = ["Settings", "load_settings"]
