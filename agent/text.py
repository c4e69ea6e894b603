"""Keeping users' text from being obeyed by a terminal or a spreadsheet."""

_ESCAPES = {
    code: ascii(chr(code))[1:-1]
    for span in ((0, 0x20), (0x7F, 0xA0), (0x2028, 0x202F), (0x2066, 0x206A))
    for code in range(*span)
}


def plain(text: object) -> str:
    """With the characters that a terminal would obey written as escapes."""
    return str(text).translate(_ESCAPES)


def spreadsheet_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    return f"'{plain(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else plain(value)
