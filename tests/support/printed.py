"""Reads what an example of the manual says that it prints."""

import re

# A call that writes to standard output, in any of the manual's languages, and the comment that ends its line.
_PRINTING = re.compile(
    r"^\s*(?:print\(|console\.log\(|fmt\.Print|printf\(|std::cout|echo |println!).*?\s(?:#|//) (.*)$",
    re.MULTILINE,
)


def promised(code: str) -> list[str]:
    """The lines of output, without their newlines."""
    lines = _PRINTING.findall(code)
    assert lines, "the example promises no output"
    return lines
