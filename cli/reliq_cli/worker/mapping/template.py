"""The command of a `map`, with places for the item."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from reliq_store.model.errors import InvalidInput

_PLACEHOLDER = re.compile(r"\{(\.|/|//|/\.|)\}")
_SHELLS = re.compile(r"(a|ba|c|da|fi|k|mk|pdk|tc|ya|z|rba)?sh[-0-9.]*")
# These hand the value of -c to a shell.
_SHELL_CALLERS = ("su", "runuser", "flock", "script", "sg")
_COMMAND_FLAG = r"(?:-[a-zA-Z]*?c|--(?:session-)?command=?)(.*)"


class Template:
    def __init__(self, words: Sequence[str]) -> None:
        if not words[0]:
            raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
        if len(words) == 1 and _is_shell_line(words[0]):
            raise InvalidInput(
                "the command is one word with spaces, and no shell will read it",
                remedy="""for a line of shell, use: bash -o pipefail -c '... "$1"' _ {}""",
            )
        self.words = list(words) if any(map(has_place, words)) else [*words, "{}"]
        if any(map(has_place, _scripts(self.words))):
            raise InvalidInput(
                "an item inside a shell's script would run as code",
                remedy="""pass it as an argument: sh -c '... "$1"' _ {}""",
            )

    def argv(self, item: bytes) -> list[str]:
        text = os.fsdecode(item)
        return [fill(word, text) for word in self.words]


def has_place(word: str) -> bool:
    return bool(_PLACEHOLDER.search(word))


def fill(word: str, item: str) -> str:
    return _PLACEHOLDER.sub(lambda found: _part(item, found[1]), word)


def _is_shell_line(word: str) -> bool:
    """Rather than the path of a program, which may have spaces too."""
    folder = os.path.dirname(_PLACEHOLDER.split(word)[0])
    rest = word.removeprefix(folder) if os.path.isdir(folder) else word
    return " " in rest and not os.path.exists(word)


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
            if program == "flock":  # What follows its file is -c, or another program's words.
                operands = [n for n, w in enumerate(rest) if not re.fullmatch(r"-.*|[\d.]+", w)]
                rest = rest[: operands[1] + 1] if len(operands) > 1 else rest
            for flag, following in pairwise([*rest, ""]):
                if found := re.fullmatch(_COMMAND_FLAG, flag, re.DOTALL):
                    yield found[1] or following


def _shell_script(arguments: Sequence[str]) -> Iterator[str]:
    """With -c anywhere among a shell's options, the script is the first word after them all."""
    takes_script = False
    words = iter(arguments)
    for word in words:
        if word in ("-", "--"):
            word = next(words, "")
        elif word.startswith("--"):
            takes_script |= word == "--command"
            yield from [word] if word.startswith("--command=") else []
            if word in ("--rcfile", "--init-file"):
                next(words, None)
            continue
        elif word.startswith(("-", "+")):
            takes_script |= "c" in word
            yield from [word] if takes_script else []  # fish lets the script follow -c directly.
            for _ in re.findall("[oO]", word):  # Each takes the name of an option.
                next(words, None)
            continue
        yield from [word] if takes_script else []
        return
