"""The one exception type."""


class ConvpersistError(Exception):
    """An expected failure. Its message is one line that gives the cause and the mend."""


def describe(error: Exception) -> str:
    """Its message. That of a failed file operation gains the file and a mend."""
    if not isinstance(error, OSError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}; check the path, its permissions and the free space, then try again"
