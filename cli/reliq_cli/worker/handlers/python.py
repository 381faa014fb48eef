"""Calls a `python:module:function` handler. This runs in its host."""

import io
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from types import AsyncGeneratorType, FrameType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

from reliq_cli.worker import shortage
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.text import storable

if TYPE_CHECKING:
    from reliq_store import Store, Transaction


class HandlerMessage(NamedTuple):
    """What a handler is called with."""

    id: int
    uid: str
    queue: str
    body: bytes
    headers: dict[str, str]
    attempt: int
    receipt: str | None
    ack_id: str
    tx_name: str | None

    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def tx(self) -> "Transaction | None":
        """Under exactly-once, the transaction that commits with this message."""
        return _store().join(self.tx_name) if self.tx_name else None


@cache
def _store() -> "Store":
    from reliq_store import Store

    return Store.open()


class _Tail(io.RawIOBase):
    """The buffer of sys.stdout or sys.stderr. It keeps the end of what one call prints."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Later calls need it, so a handler can't close it."""

    def write(self, data: Any) -> int:
        self.kept += data
        del self.kept[: -limits.OUTPUT_BYTES - 1]
        return len(data)

    def take(self) -> bytes:
        kept, self.kept = bytes(self.kept), bytearray()
        return kept

    def as_text(self) -> io.TextIOWrapper:
        buffer: Any = self
        return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", write_through=True)


class PythonHandler:
    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._stdout, self._stderr = _Tail(1), _Tail(2)
        sys.stdout, sys.stderr = self._stdout.as_text(), self._stderr.as_text()
        signal.signal(signal.SIGTERM, self._on_sigterm)
        sys.path.insert(0, os.getcwd())
        self._function: Callable[[HandlerMessage], object] | None = None
        self._load_failure: Outcome | None = None
        self.lacks: str | None = None  # the shortage that kept it from being imported
        try:
            _, module, name = spec.split(":")
            self._function = reduce(getattr, name.split("."), import_module(module))  # type: ignore[assignment]
        except BaseException as error:
            self.lacks = shortage.behind(error)
            self._load_failure = None if self.lacks else self._failure(error)

    @property
    def is_broken(self) -> bool:
        return self._function is None

    def __call__(self, fields: tuple[Any, ...], result_limit: int) -> Outcome | None:
        """None is a success with nothing to say: the commonest, and the cheapest to report."""
        if self._function is None:
            return self._load_failure
        message = HandlerMessage(*fields)
        if message.tx_name:
            os.environ["RELIQ_TX"] = message.tx_name
        try:
            value = self._function(message)
            if value is None and not self._stdout.kept and not self._stderr.kept:
                return None
            result = _as_bytes(value)[-result_limit - 1 :]
        except BaseException as error:
            return self._failure(error)
        finally:
            if message.tx_name:
                os.environ.pop("RELIQ_TX", None)
        shown = (self._stdout.take() + result)[-limits.OUTPUT_BYTES - 1 :]
        return Outcome(outcomes.SUCCEEDED, None, shown, self._stderr.take(), result)

    def _on_sigterm(self, number: int, frame: FrameType | None) -> None:
        """A stopped call sends no answer, so its output goes to the real stdout and stderr."""
        signal.signal(number, signal.SIG_DFL)
        where = "Stopped at:\n" + "".join(traceback.format_stack(frame, limit=5))
        try:
            os.write(1, self._stdout.take())
            os.write(2, self._stderr.take() + where.encode(errors="backslashreplace"))
        finally:
            signal.raise_signal(number)

    def _failure(self, error: BaseException) -> Outcome:
        handlers_frames = error.__traceback__ and error.__traceback__.tb_next
        report = "".join(traceback.format_exception(type(error), error, handlers_frames))
        self._stderr.write(report.encode(errors="backslashreplace"))
        fault = storable(f"python:{type(error).__name__}")
        return Outcome(outcomes.FAILED, fault, self._stdout.take(), self._stderr.take())


def _as_bytes(value: Any) -> bytes:
    if hasattr(value, "__await__"):
        import asyncio

        value = asyncio.run(value)
    if value is None:
        return b""
    if isinstance(value, GeneratorType | AsyncGeneratorType):
        raise TypeError("the handler is a generator, so none of it has run; return, don't yield")
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    # The work is done by now, so a value that JSON can't hold must not make it run again.
    try:
        text = value if isinstance(value, str) else json.dumps(value, default=str, allow_nan=False)
    except (TypeError, ValueError):
        text = repr(value)
    return text.encode(errors="backslashreplace")
