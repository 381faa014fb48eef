"""Calls a `python:module:function` handler. This runs in its host.

With `--python`, reliq_store may be absent there, so only `_store` imports it.
"""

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

from reliq_cli.handlers.python_output import Capture, Reporter, in_base64
from reliq_cli.process import lack

if TYPE_CHECKING:
    from reliq_store import Store, Transaction
    from reliq_store.features.steps.script import Approval, Duration, Script

# The keys of an answer's line. None is a success with no result: the commonest, and the cheapest.
Answer = dict[str, str] | None
# The receipt, when it must start by, the limits on its result and its output, and its message.
Request = tuple[str, float, int, int, tuple[Any, ...]]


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

    def step(self, name: str, function: Callable[..., Any], *args: object) -> Any:
        """Calls the function, unless an earlier attempt has. Its result is stored as JSON."""
        return self._script().step(name, function, *args)

    def sleep(self, duration: "Duration") -> None:
        self._script().sleep(duration)

    def wait_for(
        self, queue: str, key: str | None = None, timeout: "Duration | None" = None
    ) -> bytes:
        """Takes the next message there, and returns its body. Raises TimeoutError."""
        return self._script().wait_for(queue, key, timeout)

    def ask(
        self, text: str, timeout: "Duration | None" = None, *, other_person: bool = False
    ) -> "Approval":
        """Waits for a person. The answer is true if they approved. Raises TimeoutError."""
        return self._script().ask(text, timeout, other_person=other_person)

    async def ask_async(
        self, text: str, timeout: "Duration | None" = None, *, other_person: bool = False
    ) -> "Approval":
        return await self._script().ask_async(text, timeout, other_person=other_person)

    async def sleep_async(self, duration: "Duration") -> None:
        await self._script().sleep_async(duration)

    async def wait_for_async(
        self, queue: str, key: str | None = None, timeout: "Duration | None" = None
    ) -> bytes:
        return await self._script().wait_for_async(queue, key, timeout)

    def _script(self) -> "Script":
        database = _store()._database  # First, as it says so if reliq is not installed here.
        from reliq_store import InvalidInput
        from reliq_store.features.steps.script import Script

        if self.tx_name:
            raise InvalidInput("a step can't be rolled back with an exactly-once transaction")
        return Script(database, self.receipt or "", is_shared="RELIQ_SHARED" in os.environ)


@cache
def _store() -> "Store":
    try:
        from reliq_store import Store
    except ModuleNotFoundError:
        cause = f"message.tx and steps need reliq to be installed for {sys.executable}"
        raise ModuleNotFoundError(cause, name="reliq_store") from None
    return Store.open()


class PythonHandler:
    def __init__(self, spec: str, reporter: Reporter) -> None:
        self._reporter = reporter
        signal.signal(signal.SIGTERM, self._on_sigterm)
        sys.path.insert(0, os.getcwd())
        self._function: Callable[[HandlerMessage], Any] | None = None
        self._load_failure: Answer = None
        self.lacks: str | None = None  # the shortage that kept it from being imported
        try:
            _, module, name = spec.split(":")
            self._function = reduce(getattr, name.split("."), import_module(module))  # type: ignore[assignment]
        except BaseException as error:
            self.lacks = lack.behind(error)
            self._load_failure = None if self.lacks else self._failure(error)

    @property
    def is_broken(self) -> bool:
        return self._function is None

    def is_async(self) -> bool:
        from inspect import iscoroutinefunction, unwrap

        function = self._function
        return callable(function) and any(
            map(iscoroutinefunction, (function, unwrap(function), type(function).__call__))
        )

    def prepare(self, request: Request, capture: Capture) -> tuple[HandlerMessage, int]:
        """Gives the capture to this request. Returns its message, and the limit on its result."""
        receipt, _, result_limit, capture.limit, about = request
        number, uid, queue, body, headers, attempt, ack_id, tx_id = about
        message = HandlerMessage(
            number,
            uid,
            queue,
            body,
            json.loads(headers) if headers else {},
            attempt,
            None if receipt.startswith("policy") else receipt,
            ack_id or uid,
            f"tx-{tx_id}" if tx_id else None,
        )
        capture.receipt = receipt
        return message, result_limit

    def call(self, message: HandlerMessage, result_limit: int) -> Answer:
        if self._function is None:
            return self._load_failure
        if message.tx_name:
            os.environ["RELIQ_TX"] = message.tx_name
        try:
            value = self._function(message)
            if value is not None and hasattr(value, "__await__"):
                import asyncio

                value = asyncio.run(value)
            return _success(value, result_limit)
        except BaseException as error:
            return self._failure(error)
        finally:
            if message.tx_name:
                os.environ.pop("RELIQ_TX", None)

    async def call_async(self, message: HandlerMessage, result_limit: int) -> Answer:
        """Beside other calls, which share the environment, so RELIQ_TX is not set."""
        assert self._function
        try:
            value = self._function(message)
            return _success(await value if hasattr(value, "__await__") else value, result_limit)
        except BaseException as error:
            return self._failure(error)

    def _on_sigterm(self, number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        where = "Stopped at:\n" + "".join(traceback.format_stack(frame, limit=5))
        try:
            self._reporter.spill()
            os.write(2, where.encode(errors="backslashreplace"))
        finally:
            signal.raise_signal(number)

    def _failure(self, error: BaseException) -> Answer:
        handlers_frames = error.__traceback__ and error.__traceback__.tb_next
        report = "".join(traceback.format_exception(type(error), error, handlers_frames))
        name = type(error).__name__
        # By name, as reliq may not be installed here. The store has already ended that attempt.
        if f"{type(error).__module__}.{name}" != "reliq_store.features.steps.checkpoints.Suspended":
            self._reporter.write(2, report.encode(errors="backslashreplace"))
        fault = f"python:{name if name.isprintable() else ascii(name)}"
        return {"outcome": "fail", "fault": fault[:200]}


def _success(value: Any, limit: int) -> Answer:
    if value is None:
        return None
    return {"outcome": "ok", "result_base64": in_base64(_as_bytes(value)[-limit - 1 :])}


def _as_bytes(value: Any) -> bytes:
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
