def crawl() -> None:
    """Crawl the targets in the settings."""
