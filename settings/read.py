from .section import Section


class ReadSettings(Section):
    """How corpus files are read."""
