"""Values for CSV files."""

from numbers import Number


def as_text(value: object) -> str:
    """A cell that a spreadsheet shows as it is. Text that would start a formula gets a leading apostrophe."""
    text = str(value)
    is_formula = text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r")
    return f"'{text}" if is_formula and not isinstance(value, Number) else text
