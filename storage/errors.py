class UserError(Exception):
    """A mistake that the user can mend. The message gives the cause and the remedy."""


class DamagedError(UserError):
    """A stored file no longer matches the digest that was recorded for it."""
