"""The command of a `map`, with places for the item."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from reliq_cli.input import documents
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.tuples import NamedTuple

_PARTS = ("", ".", "/", "//", "/.")
_NUMBERS = ("#", "%")
_PLACEHOLDER = re.compile(r"\{(\.|/|//|/\.|(?<!\$\{)#|%|)\}")
_IN_ROWS = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_SHELLS = re.compile(r"(a|ba|c|da|fi|k|mk|pdk|tc|ya|z|rba)?sh[-0-9.]*")
# These hand the value of -c to a shell.
_SHELL_CALLERS = ("su", "runuser", "flock", "script", "sg")
_COMMAND_FLAG = r"(?:-[a-zA-Z]*?c|--(?:session-)?command=?)(.*)"
_AS_AN_ARGUMENT = """pass it as an argument: sh -c '... "$1"' _ """


class Word(NamedTuple):
    texts: list[str]  # before, between and after its places
    places: list[str]  # what each has between its braces

    @property
    def has_item(self) -> bool:
        return any(place not in _NUMBERS for place in self.places)

    def fill(self, values: Mapping[str, str]) -> str:
        pieces = (values[p] + text for p, text in zip(self.places, self.texts[1:], strict=True))
        return self.texts[0] + "".join(pieces)


class Template:
    def __init__(
        self,
        words: Sequence[str],
        placeholder: str | None = None,  # in place of all the others
        *,
        has_rows: bool = False,
        has_batches: bool = False,
    ) -> None:
        self._placeholder, self.has_rows, self._has_batches = placeholder, has_rows, has_batches
        scripts = set(_scripts(words))
        self._words = [self.parse(word, is_script=word in scripts) for word in words]
        if not words[0]:
            raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
        if len(words) == 1 and _is_shell_line(words[0], self._words[0].texts[0]):
            raise InvalidInput(
                "the command is one word with spaces, and no shell will read it",
                remedy="""for a line of shell, use: bash -o pipefail -c '... "$1"' _ {}""",
            )
        self.words = list(words)
        has_place = any(w.has_item if has_batches else w.places for w in self._words)
        if not (has_place or has_rows or placeholder):
            self.words.append("{}")
            self._words.append(self.parse("{}"))
        self.places = dict.fromkeys(place for word in self._words for place in word.places)
        self._refuse_code()
        if has_batches and any(w.has_item and w.texts != ["", ""] for w in self._words):
            raise InvalidInput(
                "the items of a batch can't go inside an argument",
                remedy=f"give {placeholder or '{}'} as a whole argument, or drop -n and -X",
            )

    def _refuse_code(self) -> None:
        for script in _scripts(self.words):
            if (word := self.parse(script, is_script=True)).has_item:
                place = next(place for place in word.places if place not in _NUMBERS)
                raise InvalidInput(
                    "an item inside a shell's script would run as code",
                    remedy=_AS_AN_ARGUMENT
                    + (self._placeholder or f"{{{place}}}")
                    + ", and write {{ for a brace" * self.has_rows,
                )

    def parse(self, word: str, *, is_script: bool = False) -> Word:
        if self._placeholder:
            texts = word.split(self._placeholder)
            return Word(texts, [""] * (len(texts) - 1))
        if self.has_rows:
            return _with_columns(word, is_script)
        pieces = _PLACEHOLDER.split(word)
        return Word(pieces[::2], pieces[1::2])

    def columns(self, words: Sequence[Word] = ()) -> list[str]:
        """Those that the command and these other words need."""
        places = [*self.places, *(place for word in words for place in word.places)]
        return [p for p in places if self.has_rows and p not in ("", *_NUMBERS)]

    def values(self, item: bytes, places: Collection[str]) -> dict[str, str]:
        text = os.fsdecode(item)
        if not self.has_rows:
            return {place: _part(text, place) for place in places if place in _PARTS}
        wanted = [place for place in places if place not in ("", *_NUMBERS)]
        fields = documents.members(item.decode()) if wanted else {}
        require_columns(wanted, fields)
        return {"": text} | {name: _as_argument(name, fields[name]) for name in wanted}

    def argv(self, items: Sequence[bytes], number: int = 1, slot: int = 1) -> list[str]:
        values = self.values(items[0], self.places) | {"#": str(number), "%": str(slot)}
        argv: list[str] = []
        for word in self._words:
            if self._has_batches and word.has_item:
                texts, part = map(os.fsdecode, items), word.places[0]
                argv += [_part(text, part) for text in texts] if part else texts
            else:
                argv.append(word.fill(values) if word.places else word.texts[0])
        return argv

    @property
    def file_word(self) -> str | None:
        """The first argument that is made of the item, as a shell would take it."""
        for text, word in zip(self.words, self._words, strict=True):
            if word.has_item:
                path = text[_value_start(word) :]
                return path if path == "{}" else shlex.quote(path)
        return None

    def paths(self, item: bytes, number: int) -> Iterator[str]:
        """What may name a file: an argument made of the item, also after `--in=` or `@`."""
        try:
            values = self.values(item, self.places) | {"#": str(number), "%": "*"}
        except InvalidInput:  # It fails alone, when it is to start.
            return
        for word in self._words:
            if word.has_item:
                yield (argument := word.fill(values))
                yield argument[_value_start(word) :]

    def room(self) -> int:
        """The bytes of items that one call can take. As in xargs, a line has 128 KiB at most."""
        environment = sum(len(name) + len(value) + 10 for name, value in os.environb.items())
        spare = os.sysconf("SC_ARG_MAX") - environment - (16 << 10)
        line = min(128 << 10, spare // 9)  # Even an argument of one byte takes a pointer too.
        fixed = sum(len(os.fsencode(word)) + 1 for word in self.words)
        return (line - fixed) // max(1, sum(word.has_item for word in self._words))


def _value_start(word: Word) -> int:
    return max(map(word.texts[0].rfind, "=@")) + 1


def _as_argument(name: str, field: str) -> str:
    """It reaches the command as UTF-8, whatever the locale."""
    try:
        return os.fsdecode(documents.as_text(field).encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"the field {quoted(name)} has half of a surrogate pair") from None


def require_columns(
    wanted: Sequence[str], known: Collection[str], *, is_header: bool = False
) -> None:
    for name in wanted:
        if name not in known:
            remedy = "check the name, or write {{ for a brace"
            if alike := [other for other in known if other.casefold() == name.casefold()]:
                remedy = f"names keep their case, as in {quoted(alike[0])}"
            elif is_header and len(known) == 1:
                remedy += ", or if that is a title above the header, remove it"
            cause = f"the row has no column {quoted(name)}, only {quoted(list(known))}"
            raise InvalidInput(cause, remedy=remedy)


def _with_columns(word: str, is_script: bool) -> Word:
    """`}}` is one brace only where it closes a `{{`, so the ends of nested JSON stay whole."""
    texts: list[list[str]] = [[]]
    places, at, unclosed = [], 0, 0
    for found in _IN_ROWS.finditer(word):
        texts[-1].append(word[at : found.start()])
        at, name = found.end(), found[1]
        if found[0] == "{{":
            texts[-1].append("{")
            unclosed += 1
        elif name is None:
            texts[-1].append("}" if unclosed else "}}")
            unclosed = max(0, unclosed - 1)
        elif word.endswith("$", 0, found.start()) and name and (is_script or name == "#"):
            texts[-1].append(found[0])
        else:
            places.append(name)
            texts.append([])
    texts[-1].append(word[at:])
    return Word(list(map("".join, texts)), places)


def _is_shell_line(word: str, before_places: str) -> bool:
    """Rather than the path of a program, which may have spaces too."""
    folder = os.path.dirname(before_places)
    rest = word.removeprefix(folder) if os.path.isdir(folder) else word
    return " " in rest and not os.path.exists(word)


def _part(item: str, which: str) -> str:
    if which == "//":
        folder, slash, _ = (item.rstrip("/") or item).rpartition("/")
        return folder.rstrip("/") or slash or "."
    if which.startswith("/"):
        item = item.rpartition("/")[2]
    return os.path.splitext(item)[0] if which.endswith(".") else item


def _scripts(words: Sequence[str]) -> Iterator[str]:
    """The words that a shell would run, also behind a wrapper such as env or sudo."""
    walked: set[tuple[int, bool]] = set()
    reach = 0  # for how many more operands a -c would be that of one of the _SHELL_CALLERS
    for position, (word, following) in enumerate(pairwise([*words, ""])):
        if reach:
            if found := re.fullmatch(_COMMAND_FLAG, word, re.DOTALL):
                yield found[1] or following
            reach -= not re.fullmatch(r"-.*|[\d.]+", word)
        program = os.path.basename(word)
        if _SHELLS.fullmatch(program):
            yield from _shell_script(words, position + 1, walked)
        elif program in _SHELL_CALLERS:
            # What follows flock's file is -c, or another program's words.
            reach = max(reach, 2 if program == "flock" else len(words))


def _shell_script(words: Sequence[str], at: int, walked: set[tuple[int, bool]]) -> Iterator[str]:
    """With -c anywhere among a shell's options, the script is the first word after them all.

    An option's value may look like a shell too, so it stops where an earlier call has `walked`.
    """
    takes_script = False
    while at < len(words) and (at, takes_script) not in walked:
        walked.add((at, takes_script))
        word, at = words[at], at + 1
        if word in ("-", "--"):
            yield from words[at : at + 1] if takes_script else []
            return
        if word.startswith("--"):
            takes_script |= word == "--command"
            yield from [word] if word.startswith("--command=") else []
            at += word in ("--rcfile", "--init-file")
            continue
        is_option = word.startswith(("-", "+"))
        takes_script |= is_option and "c" in word
        yield from [word] if takes_script else []  # fish lets the script follow -c directly.
        if not is_option:
            return
        at += word.lower().count("o")  # Each takes the name of an option.
