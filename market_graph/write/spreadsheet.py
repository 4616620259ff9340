"""Text that a spreadsheet will not run as a formula."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(value: str) -> str:
    """Put an apostrophe before a cell that starts like a formula."""
    return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
