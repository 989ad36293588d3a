import errno


class UserError(Exception):
    """A mistake that the user can mend. The message gives the cause and the remedy."""


class DamagedError(UserError):
    """A stored file no longer matches the digest that was recorded for it."""


class TransientError(UserError):
    """A failure that may pass by itself, so an unattended run tries again."""


def disk_error(error: BaseException) -> UserError | None:
    """The message for a disk that is full or cannot be written, if that is what went wrong."""
    if not isinstance(error, OSError):
        return None
    where = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UserError(
            f"The disk is full{where}. Free some space, as `huiying gc` does, and run again."
        )
    if error.errno in (errno.EACCES, errno.EROFS):
        return UserError(f"{error.strerror}{where}. Check its owner and permissions.")
    return None
