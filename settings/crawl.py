from .section import Section


class CrawlSettings(Section):
    """What to crawl, and how politely."""
