"""The one exception type."""


class ConvpersistError(Exception):
    """An expected failure. Its message is one line that gives the cause and the mend."""


def describe(error: OSError) -> str:
    """One line for a failed file operation."""
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}; check the path, its permissions and the free space, then try again"
