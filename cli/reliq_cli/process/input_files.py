"""The contents of the files that `--input` names, as digests."""

import errno
import os
import re
import stat
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from reliq_store.model import fingerprints
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted, to_json

# With more, a pattern gets one digest, so that a fingerprint stays small.
_MOST_NAMED = 1000
_CHUNK = 1 << 16
_MAGIC = re.compile(r"[*?[]")


def digests(patterns: Sequence[str], store: str, *, may_be_gone: bool = False) -> dict[str, str]:
    """By path. The `store`'s own files are left out, as every call changes them."""
    found: dict[str, str] = {}
    for pattern in patterns:
        walk = _Walk(store)
        try:
            paths = [pattern] if os.path.lexists(pattern) else sorted(_matches(pattern))
            for path in paths:
                walk.visit(spelled(path))
        except OSError as error:
            raise _refusal(error.filename, f"can't be read: {error.strerror}") from None
        if not (may_be_gone or any(map(os.path.exists, paths))):
            raise InvalidInput(f"--input {quoted(pattern)} matches nothing")
        is_many = len(walk.found) > _MOST_NAMED
        found |= {pattern: as_one(walk.found)} if is_many else walk.found
    return found


def spelled(path: str) -> str:
    """One way for `./a` and `a`. After a link, `..` is not the folder that it seems to be."""
    return path if ".." in path else os.path.normpath(path)


def as_one(digests: dict[str, str]) -> str:
    return fingerprints.digest(to_json(sorted(digests.items())).encode())


def _matches(pattern: str) -> set[str]:
    """Unlike `glob`, its `**` follows no link, which could loop, and it hides no error."""
    paths = {"/" if pattern.startswith("/") else ""}
    for part in filter(None, pattern.split("/")):
        if part == "**":
            paths = {folder for path in paths for folder in _folders(path)}
        elif _MAGIC.search(part):
            paths = {entry for path in paths for entry in _entries(path, part)}
        else:
            paths = set(filter(os.path.lexists, (os.path.join(path, part) for path in paths)))
    return {path or "." for path in paths}


def _entries(folder: str, pattern: str) -> Iterator[str]:
    for name in os.listdir(folder or ".") if os.path.isdir(folder or ".") else ():
        is_hidden = name.startswith(".") and not pattern.startswith(".")
        if name == pattern or (fnmatchcase(name, pattern) and not is_hidden):
            yield os.path.join(folder, name)


def _folders(top: str) -> Iterator[str]:
    pending = [top] if os.path.isdir(top or ".") else []
    while pending:
        yield (folder := pending.pop())
        pending += [path for path in _entries(folder, "*") if stat.S_ISDIR(os.lstat(path).st_mode)]


class _Walk:
    def __init__(self, store: str) -> None:
        self._store_folder, self._store = os.path.split(os.path.realpath(store))
        self._folders: dict[tuple[int, int], str] = {}  # the path by which each was first reached
        self.found: dict[str, str] = {}

    def visit(self, top: str) -> None:
        pending: list[tuple[str, tuple[tuple[int, int], ...]]] = [(top, ())]
        while pending:
            path, around = pending.pop()
            if self._is_the_stores(path):
                continue
            try:
                status = os.stat(path)
            except FileNotFoundError:
                self.found[path] = "missing"  # as is the target of a dangling link
                continue
            identity = (status.st_dev, status.st_ino)
            if stat.S_ISREG(status.st_mode):
                self.found[path] = of_file(path)
            elif not stat.S_ISDIR(status.st_mode):
                raise _refusal(path, "is a FIFO, a socket or a device, so it can't be compared")
            elif identity in around:
                raise OSError(errno.ELOOP, "it is a loop of symbolic links", path)
            elif (first := self._folders.setdefault(identity, path)) != path:
                self.found[path] = fingerprints.digest(os.fsencode(first))
            elif names := sorted(os.listdir(path), reverse=True):
                prefix = "" if path == "." else os.path.join(path, "")
                pending += [(prefix + name, (*around, identity)) for name in names]
            else:
                self.found[path] = "empty"

    def _is_the_stores(self, path: str) -> bool:
        if self._store not in path:
            return False
        folder, name = os.path.split(path)
        is_companion = name == self._store or name.startswith(f"{self._store}-")
        return is_companion and os.path.realpath(folder) == self._store_folder


def of_file(path: str) -> str:
    digest = fingerprints.new_digest()
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # It may have become a FIFO.
    try:
        while chunk := os.read(descriptor, _CHUNK):
            digest.update(chunk)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(descriptor)
    return digest.hexdigest()


def _refusal(path: str, why: str) -> InvalidInput:
    return InvalidInput(f"--input: {quoted(path)} {why}", remedy="give a glob that leaves it out")
