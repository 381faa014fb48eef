"""What a failed command said, for a one-line report."""

import re

_LONGEST = 500
_LONGEST_MASKED = 200
_VARYING = r"""(?xai)
    (?<![a-z0-9]) (?: [0-9a-f]{8} (?:-[0-9a-f]{4}){3} -[0-9a-f]{12}  # a UUID
                    | 0x[0-9a-f]+ | [0-9a-f]{8,} | (?=[a-f]*[0-9]) [0-9a-f]{6,}
                    | (?=[a-z]*[0-9]+[a-z]+[0-9]) [a-z0-9]{8,}  # digits and letters, mixed
                  ) (?![a-z0-9])
    | [0-9]+ (?:[.,][0-9]+)*"""
# reliq's remarks inside a script that tell of nothing wrong.
_NOT_AN_ERROR = rb"reliq: (?:waiting at .*|.*is already done; skipped|.*and later can open it)"
# ECMA-48: a control sequence, such as a colour; a control string, such as a link; any other escape.
_ESCAPES = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"


def last_error_line(stderr: bytes) -> str:
    """The last line with any text, less its colour codes and what a carriage return overwrote."""
    lines = re.sub(_ESCAPES, b"", stderr).strip().splitlines()
    while lines and lines[-1].startswith(b"reliq: ") and re.fullmatch(_NOT_AN_ERROR, lines[-1]):
        lines.pop()
    return lines[-1][:_LONGEST].decode(errors="replace") if lines else ""


def error_of(stderr: bytes) -> str:
    """The same for failures that differ only in numbers and ids."""
    return masked(last_error_line(stderr))


def masked(line: str) -> str:
    """With # for each number and id. It is printable, so it can be pasted into a selector."""
    if not line.isprintable():
        line = "".join(character if character.isprintable() else " " for character in line)
    return re.sub(_VARYING, "#", " ".join(line.split()))[:_LONGEST_MASKED].rstrip()
