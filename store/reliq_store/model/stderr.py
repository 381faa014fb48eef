"""What a failed command said, for a one-line report."""

import re

_LONGEST = 500
# ECMA-48: a control sequence, such as a colour; a control string, such as a link; any other escape.
_ESCAPES = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"


def last_error_line(stderr: bytes) -> str:
    """The last line with any text, less its colour codes and what a carriage return overwrote."""
    lines = re.sub(_ESCAPES, b"", stderr).strip().splitlines()
    return lines[-1][:_LONGEST].decode(errors="replace") if lines else ""
