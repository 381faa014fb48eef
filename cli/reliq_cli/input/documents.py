"""JSON lines and JSON arrays. A body is the item's own text, so no number is ever rounded."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from reliq_cli.input.decoding import BOM, LONGEST_ITEM, check_decoded, refusal, too_large
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import parse_json, quoted

# Its line, its body, and its value, in which numbers are their text.
Item = tuple[int, str, Any]

_STRING_CONTENT = r'(?:[^"\\]++|\\.)*+'
_IN_STRING = re.compile(_STRING_CONTENT, re.DOTALL)
_IN_BRACKETS = re.compile(rf'(?:[^"\[\]{{}}]++|"{_STRING_CONTENT}")*+', re.DOTALL)
_IN_SCALAR = re.compile(r'[^ \t\n,"\[\]{}]*+')
_SPACE = re.compile(r"[ \t\n]*+")
_SPACE_OUTSIDE_STRINGS = re.compile(rf'("{_STRING_CONTENT}")|[ \t\n]+')
_NAME = re.compile(rf'\s*+[{{,]\s*+("{_STRING_CONTENT}")\s*+:\s*+')
_scan = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def json_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Item]:
    remedy = "give one value a line, or an array with --each json"
    for number, line in lines:
        # Files joined with cat keep each one's byte order mark.
        if body := line.removeprefix(BOM).strip(" \t\r\n"):
            yield number, body, _parse(body, number, remedy)


def json_array(texts: Iterator[str], encoding: str | None) -> Iterator[Item]:
    scanner = _Scanner(texts, encoding)
    if not scanner.peek():
        return
    scanner.expect("[", "an array must start here; for one value a line, use --each jsonl")
    more = scanner.peek() != "]"
    while more:
        if scanner.peek() in ("", ",", "]", "}"):
            raise scanner.surprise("an item must come here; is there a comma too many?")
        line = scanner.line
        text = scanner.value()
        value = _parse(text, line, "correct it, or check that the file is whole")
        yield line, _SPACE_OUTSIDE_STRINGS.sub(r"\1", text), value
        if more := scanner.peek() != "]":
            scanner.expect(",", "a comma or ] must come here; check that the file is whole")
    scanner.skip()
    if scanner.peek():
        raise scanner.surprise("the array has ended; for one value a line, use --each jsonl")


def _parse(text: str, line: int, remedy: str) -> Any:
    try:
        return parse_json(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at')}); {remedy}"
        raise refusal(line + error.lineno - 1, cause) from None
    except InvalidInput as error:
        raise refusal(line, error) from None


class _Scanner:
    """Finds where each value ends, holding no more than that value. Parsing is left to `json`."""

    def __init__(self, texts: Iterator[str], encoding: str | None) -> None:
        self.line = 1
        self._texts = filter(None, texts)
        self._encoding = encoding
        self._text = ""
        self._at = 0

    def _read_on(self) -> bool:
        more = next(self._texts, "")
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _pass(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        assert match  # Each of the patterns matches nothing, at the least.
        self._at = match.end()
        return match[0]

    def peek(self) -> str:
        """The next character that isn't white space; empty at the end."""
        while True:
            self.line += self._pass(_SPACE).count("\n")
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def skip(self) -> None:
        self._at += 1

    def expect(self, wanted: str, complaint: str) -> None:
        if self.peek() != wanted:
            raise self.surprise(complaint)
        self.skip()

    def surprise(self, complaint: str) -> InvalidInput:
        found = self._text[self._at : self._at + 20].partition("\n")[0]
        check_decoded(found, self.line, self._encoding)
        seen = f"found {quoted(found)}" if found else "the input ends"
        return refusal(self.line, f"{seen}, but {complaint}")

    def value(self) -> str:
        pieces, size = [], 0
        for piece in self._pieces_of_value():
            pieces.append(piece)
            size += len(piece)
            if size > LONGEST_ITEM:
                raise too_large(self.line, "is a quote or a bracket left open?")
        text = "".join(pieces)
        check_decoded(text, self.line, self._encoding)
        self.line += text.count("\n")
        return text

    def _pieces_of_value(self) -> Iterator[str]:
        depth, in_string = 0, False
        while True:
            yield self._pass(_IN_STRING if in_string else _IN_BRACKETS if depth else _IN_SCALAR)
            stop = self._text[self._at : self._at + 1]
            if stop in ("", "\\"):  # A backslash stops a match only when it is the last to arrive.
                if not self._read_on():
                    return
                continue
            if stop == '"':
                in_string = not in_string
            elif stop in "[{":
                depth += 1
                if depth > limits.JSON_DEPTH:
                    raise refusal(
                        self.line, f"the JSON is nested more than {limits.JSON_DEPTH} deep"
                    )
            elif depth:
                depth -= 1
            else:
                return
            self.skip()
            yield stop
            if not depth and not in_string:
                return


def members(text: str) -> dict[str, str]:
    """Those of an item, each as its own JSON. Empty if the item is not an object."""
    found, at = {}, 0
    while text.startswith("{") and (name := _NAME.match(text, at)):
        _, at = _scan(text, name.end())
        found[as_text(name[1])] = text[name.end() : at]
    return found


def as_text(value: str) -> str:
    """Of some JSON: a string's content, nothing for null, and any other value as it is written."""
    return _scan(value)[0] if value.startswith('"') else "" if value == "null" else value


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text))
