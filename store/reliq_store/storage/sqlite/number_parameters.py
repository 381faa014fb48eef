"""Makes a query's parameter that is a plain number compare with numbers, and still with text.

Parameters are bound as text, and to SQLite any number is less than any text. It converts one side
only if the other has an *affinity*, as a column has and `count(*)` has not. Binding a number
instead would only move the fault, to text with no affinity, such as that of `json_extract`.
"""

import re
from collections.abc import Sequence

COLLATION = "reliq_numbers"

_PLAIN = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?"
_NUMBER = re.compile(rf"{_PLAIN}(e[-+][0-9]+)?")  # as SQLite turns one into text
_NOT_CODE = r"""(?s)'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*\]|--[^\n]*|/\*.*?\*/"""
_TOKEN = rf"{_NOT_CODE}|\?[0-9]*|\w+|[<>!=]+|\S"
_ORDERS = {"<", "<=", ">", ">=", "between", "and"}
_EQUALS = {"=": "IN", "==": "IN", "<>": "NOT IN", "!=": "NOT IN"}
_BINDS_TIGHTER = {*"+-*/%|&<>", "<=", ">=", "<<", ">>", "collate"}


def collate(left: str, right: str) -> int:
    if _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right):
        first, second = (int(n) if n.isdigit() and len(n) < 20 else float(n) for n in (left, right))
        return (first > second) - (first < second)
    return (left > right) - (left < right)


def rewritten(statement: str, parameters: Sequence[str]) -> str:
    tokens = [t for t in re.finditer(_TOKEN, statement) if not t[0].startswith(("--", "/*"))]
    words = ["", *(token[0].lower() for token in tokens), ""]
    edits, openers, highest = [], [""], 0
    for index, token in enumerate(tokens):
        before, word, after = words[index : index + 3]
        if word == "(":
            openers.append(before)
        elif word == ")" and len(openers) > 1:
            openers.pop()
        if not word.startswith("?"):
            continue
        position = int(word[1:7] or highest + 1)
        highest = max(highest, position)
        if position > len(parameters) or not re.fullmatch(_PLAIN, text := parameters[position - 1]):
            continue
        # As a number, 1.10 would match the text 1.1.
        survives = len(text) < 19 and not ("." in text and text.endswith("0"))
        if survives and openers[-1] == "in" and before in ("(", ",") and after in (",", ")"):
            edits.append((*token.span(), f"{word}, {text}"))
        elif survives and before in _EQUALS and after not in _BINDS_TIGHTER:
            either = f" {_EQUALS[before]} ({word}, {text}) "
            edits.append((tokens[index - 1].start(), token.end(), either))
        elif {before, after} & _ORDERS and not {before, after} & _EQUALS.keys():
            edits.append((*token.span(), f" CAST({word} AS TEXT) COLLATE {COLLATION} "))
        elif {before, after} & {*_EQUALS, "is", "not", "when"}:
            edits.append((*token.span(), f" CAST({word} AS TEXT) "))
    for start, end, new in reversed(edits):
        statement = statement[:start] + new + statement[end:]
    return statement
