"""What a command adds to files such as GITHUB_OUTPUT, kept so that a skip can write it again.

Steps may run in parallel, so each is given copies of its own. What it adds to those is passed on
when it ends.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from reliq_store.features.steps.additions import Additions
from reliq_store.model import secrets
from reliq_store.model.errors import Conflict
from reliq_store.model.rows import MASKED_NAMES

_MOST_BYTES = 1 << 20
# NAME=VALUE, or NAME<<END and then lines up to END.
_VALUE = r"(?m)^([^=<\n]++)(?:=(.*)|<<(.++)\n((?s:.*?))(?:^\3$|\Z))"


class Copies:
    def __init__(self, names: Sequence[str]) -> None:
        self._files = {name: os.environ[name] for name in names if _is_file(os.environ.get(name))}
        self._seen: dict[str, bytes] = {}  # what each copy held when it was last looked at
        self._added: dict[str, bytes] = {}
        self.env: dict[str, str] = {}
        self.may_be_written_later = False  # by a process that the command left running

    def make(self) -> None:
        for name, path in self._files.items():
            # A container that is given the runner's folder must find the copy too.
            folder = os.path.dirname(os.path.abspath(path))
            descriptor, self.env[name] = tempfile.mkstemp(
                prefix="reliq-", dir=folder if os.access(folder, os.W_OK) else None
            )
            os.close(descriptor)
            with suppress(FileNotFoundError):
                shutil.copy(path, self.env[name])
            self._seen[name] = _read(self.env[name])

    def close(self) -> None:
        for name, copy in self.env.items():
            with suppress(OSError):
                os.unlink(copy)
                if self.may_be_written_later:
                    os.symlink(os.path.abspath(self._files[name]), copy)

    def pass_on(self) -> None:
        """Raises OSError if a file can't take it. It is kept all the same."""
        news = {}
        for name, copy in self.env.items():
            data = _read(copy)
            news[name], self._seen[name] = data.removeprefix(self._seen[name]), data
            self._added[name] = self._added.get(name, b"") + news[name]
        for name, data in news.items():
            _append(self._files[name], data)

    def to_keep(self, mask: Callable[[bytes], bytes] | None) -> Additions | None:
        """Without `mask`, the store may have none of it."""
        added = {name: data for name, data in self._added.items() if data}
        flaws = (
            f"what it added to {name} {flaw}"
            for name, data in added.items()
            if (flaw := _flaw_of(data, mask))
        )
        texts = {name: os.fsdecode(data) for name, data in added.items()}
        return Additions(texts, next(flaws, None)) if added else None


def _flaw_of(data: bytes, mask: Callable[[bytes], bytes] | None) -> str | None:
    if mask is None:
        return "was not kept, for --no-output"
    if len(data) > _MOST_BYTES:
        return "was over 1 MiB"
    if mask(data) != data or any(_named_as_secrets(os.fsdecode(data))):
        return "held a secret, and was not kept"
    return None


def write_again(kept: Additions, files: Mapping[str, str], what: str, remedy: str) -> None:
    """`files` has the paths, by variable."""
    if kept.flaw:
        raise Conflict(f"{what} is done, but {kept.flaw}", remedy=remedy)
    for name, path in files.items():
        _append(path, os.fsencode(kept.texts.get(name, "")))


def _named_as_secrets(text: str) -> Iterator[bool]:
    masked = os.environ.get(MASKED_NAMES, "").split()
    for name, line, _, lines in re.findall(_VALUE, text):
        # Workflows pass the keys of their caches this way.
        is_named = secrets.is_secret_name(name) and not re.search("(?i)cache.key$", name)
        yield (is_named or name in masked) and len((line or lines).strip()) >= secrets.SHORTEST


def _is_file(path: str | None) -> bool:
    """Or would be, after a command's `>>`."""
    if not path or os.path.exists(path):
        return os.path.isfile(path or "")
    return os.path.isdir(os.path.dirname(os.path.abspath(path)))


def _read(path: str) -> bytes:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""


def _append(path: str, data: bytes) -> None:
    if data:
        with open(path, "ab") as file:
            file.write(data)
