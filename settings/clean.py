from .section import Section


class CleanSettings(Section):
    """Rules that look at one pair."""


class DedupeSettings(Section):
    """Rules that look at the whole corpus."""


class SegmentSettings(Section):
    """Word segmentation."""
