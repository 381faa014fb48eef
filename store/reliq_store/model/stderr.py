"""What a failed command said, for a one-line report."""

import re

TAIL_BYTES = 16 << 10  # The cause is looked for in no more of the end of stderr.
_LONGEST = 500
_LONGEST_MASKED = 200
# ECMA-48: a control sequence, such as a colour; a control string, such as a link; any other escape.
_ESCAPES = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
# And the markers of a step's group in a CI job's log.
_UNSEEN = rb"(?m)^::(?:end)?group::.*|\x1b\[0Ksection_(?:start:.*|end:\S*)|" + _ESCAPES
# What programs print after a cause, over several lines.
_TRAILERS = r"""(?xm)
    ^More\ details\ here:\ https://curl .*\n (?:\n (?:.+\n){,4})?
  | ^goroutine\ [0-9]+\ \[ .*\n (?:.*\n\t.*\n)*+
  | ^\[SQL:\ (?s:.*?) (?:^\(Background\ on\ this\ error.*|\Z)
  | ^Require\ stack:\n (?:-\ .*\n)*+
  | ^(?:\S+\n (?:\ \ .*\n){1,3}? \ +For\ further\ information\ visit .*\n)
  | ^<(?i:!doctype\ html|html) (?s:.*?) (?:</html>|\Z)"""
_FRAME = r"\s+(?:at |from \S+:[0-9]|File \"|\.\.\. [0-9]+ |[0-9]+: )"
_FOOTER = r"""(?x)
    \W*$
  | Node\.js\ v[0-9] | \(Use\ `node | Emitted\ 'error'\ event | npm\ (?:error|ERR!)\ A\ complete
  | (?:LINE\ [0-9]+|DETAIL|HINT|CONTEXT|QUERY|LOCATION): | \tIs\ the\ server\ running
  | \(Background\ on\ this\ error | For\ more\ information | (?:Try|See|Run)\ .*--help
  | note:\ run\ with\ `RUST | stack\ backtrace: | exit\ status\ [0-9]+$ | Execution\ halted
  | g?make(?:\[[0-9]+\])?:\ (?:\*\*\*\ \[|Leaving) | Abort(?:ed|ing)[.!]*$
  | (?:=+\ )? [0-9]+\ (?:failed|errors?)\b .*\ in\ [0-9.]+s (?:\ \(.*\))? (?:\ =+)? $
  | \[reliq:\ .*\ cut\] | reliq:\ gave\ up\ after\ [0-9,]+\ attempts?\ with\ exit:"""
# What reliq says inside a script while nothing has gone wrong, or not yet for good.
_REMARKS = r"""(?xm) ^reliq:\ (?:
    waiting\ (?:at|for\ approval:|to\ start:)\ | (?:another\ person\ can\ )?answer\ with:
  | (?:starting|resuming|undoing|skipped|stored|approved|holding\ stdout|created\ the\ queue)[ ]
  | (?:dropped\ the|sent\ to|--redo\ forgot|the\ input\ has\ no\ items|none\ of\ the)\b
  | there\ (?:was\ no\ message\ to\ be|is\ no\ store\ at\ .*\ yet) | stdin\ has\ data[ ]
  | since\ the\ last\ success: | \ \ | exiting\ 0\ even\ so | nothing\ was\ written\ to\ stdout
  | (?:step\ .*|every\ item|['"].*)\ runs\ again,\ as\ | .*\ items\ ran\ again,
  | .* (?: \ is\ already\ done[;,] | \ was\ approved\ by\ | ;\ waiting\ for\ it$ | ;\ retrying[ ]
         | \ so\ nothing\ was\ stored$ | \ takes\ effect\ at\ once; | \ since\ the\ skipped\ items
         | ;\ --fresh\ runs\ .*\ again$ | \ no\ longer\ in\ the\ input;
         | and\ later\ can\ open\ it$ )
  ) .*"""
_NESTED_CAUSE = r"\s+\[(?:cause|errors)\]: (?!\[$)|\s+\w*Error: "  # as Node prints it
_TELLING_FIELD = r"""(?xi) \s* "\w*(?:error|message|msg|detail|reason|description|title|code|status)
                           \w*" \s*:\s* [^\s{\[]"""

_KEPT = r"""(?P<kept> (?: \bHTTP(?:/[0-9.]+|\ ?Error)? | status | code | \berror(?=:) )
                     ["']? [:=]? \ ? ["'(]? [0-9]{1,5} ) (?![a-z0-9] | [.,:-][a-z0-9])"""
_ADDRESSES = r"""(?xai)
    (?<![\w.+-]) (?: [a-z][a-z0-9+]*+ :// [^\s"'<>]* [^\s"'<>.,:;)]  # a URL
                   | [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)+ )  # for mail
  | (?<![\w:]) \[? (?: [0-9a-f]{1,4} (?::[0-9a-f]{1,4}){7}  # IPv6
                     | (?=[a-f:]{,40}[0-9]) [0-9a-f:]{,35}? :: [0-9a-f:]{1,39} ) \]? (?![\w:]*[g-z])
  | (?P<before> (?: \bhost(?:\ name|:|=) | \bconnect\ to | \bserver\ at | ENOTFOUND | EAI_AGAIN )
                \ ?["']? ) (?: localhost | [\w-]++ (?:\.[\w-]++)+ )"""
_VARYING = rf"""(?xai) {_KEPT}
  | (?<![a-z0-9]) (?: [0-9a-f]{{8}} (?:-[0-9a-f]{{4}}){{3}} -[0-9a-f]{{12}}  # a UUID
                    | 0x[0-9a-f]+ | [0-9a-f]{{8,}} | (?=[a-f]*[0-9]) [0-9a-f]{{6,}}
                    | (?=[a-z]*[0-9]+[a-z]+[0-9]) [a-z0-9]{{8,}}  # digits and letters, mixed
                  ) (?![a-z0-9])
  | [0-9]+ (?:[.,][0-9]+)*"""


def last_error_line(stderr: bytes) -> str:
    """The last line that tells a cause, less colour codes and what a carriage return overwrote."""
    lines = re.sub(_UNSEEN, b"", stderr[-TAIL_BYTES:]).strip().splitlines()
    text = b"\n".join(lines).decode(errors="replace")
    if "reliq: " in text:
        text = re.sub(_REMARKS, "", text).strip()
    if "\n" in text:
        text = _cause(re.sub(_TRAILERS, "", f"{text}\n").split("\n")) or text.rpartition("\n")[2]
    return text.strip()[:_LONGEST]


def last_lines(output: bytes, most: int) -> list[str]:
    """Less colour codes, blank lines and what a carriage return overwrote."""
    text = re.sub(_UNSEEN, b"", output[-TAIL_BYTES:]).decode(errors="replace")
    lines = [line.rstrip().rpartition("\r")[2] for line in text.split("\n")]
    return [line for line in lines if line][-most:]


def _cause(lines: list[str]) -> str | None:
    while lines:
        line = lines.pop()
        if line.rstrip() in ("}", "]"):
            if found := _in_block(lines):
                return found
        elif not (re.match(_FOOTER, line) or re.match(_FRAME, line)):
            return line
    return None


def _in_block(lines: list[str]) -> str | None:
    """Takes the indented lines from the end: JSON, or an exception with its properties."""
    block: list[str] = []
    while lines and lines[-1][:1] in (" ", "\t"):
        block.append(lines.pop())
    if any(re.match(_FRAME, line) for line in block):
        nested = next((line for line in block if re.match(_NESTED_CAUSE, line)), None)
        return nested and nested.strip().removeprefix("[cause]: ")
    if not (lines and lines[-1].rstrip().endswith(("{", "["))):
        return None
    telling = [line for line in block if re.match(_TELLING_FIELD, line)]
    label = lines[-1].rstrip("{[ ")
    return " ".join([label, *map(str.strip, reversed(telling or block))]).strip(" ,")


def error_of(stderr: bytes) -> str:
    """The same for failures that differ only in numbers, ids and addresses."""
    return masked(last_error_line(stderr))


def masked(line: str) -> str:
    """With # for each number, id and address, but not for a status such as HTTP's.

    It is printable, so it can be pasted into a selector.
    """
    if not line.isprintable():
        line = "".join(character if character.isprintable() else " " for character in line)
    line = re.sub(_ADDRESSES, r"\g<before>#", " ".join(line.split()))
    return re.sub(_VARYING, lambda found: found["kept"] or "#", line)[:_LONGEST_MASKED].rstrip()
