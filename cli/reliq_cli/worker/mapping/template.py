"""The command of a `map`, with places for the item."""

import os
import re
from collections.abc import Iterator, Sequence

from reliq_store.model.errors import InvalidInput

_PLACEHOLDER = re.compile(r"\{(\.|/|//|/\.|)\}")
_SHELLS = re.compile(r"(a|ba|c|da|fi|k|mk|pdk|tc|ya|z|rba)?sh[-0-9.]*")
# These hand the value of -c to a shell.
_SHELL_CALLERS = ("su", "runuser", "flock", "script", "sg")
_WITH_VALUES = ("-o", "+o", "-O", "+O", "--rcfile", "--init-file")


class Template:
    def __init__(self, words: Sequence[str]) -> None:
        if not words[0]:
            raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
        has_place = any(_PLACEHOLDER.search(word) for word in words)
        self.words = list(words) if has_place else [*words, "{}"]
        if any(_PLACEHOLDER.search(script) for script in _scripts(self.words)):
            raise InvalidInput(
                "an item inside a shell's script would run as code",
                remedy="""pass it as an argument: sh -c '... "$1"' _ {}""",
            )

    def argv(self, item: bytes) -> list[str]:
        text = os.fsdecode(item)
        return [_PLACEHOLDER.sub(lambda found: _part(text, found[1]), word) for word in self.words]


def _part(item: str, which: str) -> str:
    if which == "//":
        folder, slash, _ = (item.rstrip("/") or item).rpartition("/")
        return folder.rstrip("/") or slash or "."
    if which.startswith("/"):
        item = item.rpartition("/")[2]
    return re.sub(r"\.[^/.]*\Z", "", item) if which.endswith(".") else item


def _scripts(words: Sequence[str]) -> Iterator[str]:
    """The words that a shell would run, also behind a wrapper such as env or sudo."""
    for position, word in enumerate(words):
        program, rest = os.path.basename(word), words[position + 1 :]
        if _SHELLS.fullmatch(program):
            yield from _shell_script(rest)
        elif program in _SHELL_CALLERS:
            for flag, value in zip(rest, [*rest[1:], ""], strict=True):
                if re.fullmatch(r"-[a-zA-Z]*c|--command", flag):
                    yield value
                elif flag.startswith("--command="):
                    yield flag


def _shell_script(arguments: Sequence[str]) -> Iterator[str]:
    takes_script = False
    words = iter(arguments)
    for word in words:
        if not word.startswith(("-", "+")):
            yield from [word] if takes_script else []
            return
        if word.startswith("--command="):
            yield word
        takes_script |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word))
        if word in _WITH_VALUES or re.fullmatch(r"-[a-zA-Z]+o", word):
            next(words, None)
