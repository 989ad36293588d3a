def pairs() -> None:
    """Print cleaned pairs."""
