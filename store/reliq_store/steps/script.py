"""Steps, sleeps and awaits for a Python handler."""

import json
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from inspect import iscoroutinefunction
from typing import Any

from reliq_store.messages.receipts import parse_receipt
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.steps import StepRow
from reliq_store.model.text import check_label, check_name, check_queue, storable
from reliq_store.model.times import parse_duration
from reliq_store.steps import checkpoints
from reliq_store.steps.checkpoints import Ending, Place, Reached, StepRequest
from reliq_store.steps.pausing import pause
from reliq_store.steps.waiting import Wait
from reliq_store.storage.database import Database, record_ending

Duration = float | str | timedelta

_INSIDE: ContextVar[Place | None] = ContextVar("the step that is running", default=None)


class Script:
    """One attempt. `is_shared` says that its process also runs other messages."""

    def __init__(self, database: Database, receipt: str, *, is_shared: bool) -> None:
        self._database, self._is_shared = database, is_shared
        self._top = Place(parse_receipt(receipt))

    def _place(self) -> Place:
        inside = _INSIDE.get()
        return inside if inside and inside.attempt == self._top.attempt else self._top

    def step(self, name: str, function: Callable[..., Any], *args: object) -> Any:
        """For an `async def`, it returns something to await."""
        request = StepRequest(self._place(), check_name(name), arguments=list(map(_as_text, args)))
        if iscoroutinefunction(function):
            return self._async_step(request, function, args)
        step, stored = self._database.write(checkpoints.reach, request)
        if stored is None:
            with self._running(request.place, step):
                stored = _as_json(function(*args))
            self._finish(request.place, step, Ending(stdout=stored))
        return json.loads(stored)

    async def _async_step(
        self,
        request: StepRequest,
        function: Callable[..., Awaitable[Any]],
        args: tuple[object, ...],
    ) -> Any:
        step, stored = self._database.write(checkpoints.reach, request)
        if stored is None:
            with self._running(request.place, step):
                stored = _as_json(await function(*args))
            self._finish(request.place, step, Ending(stdout=stored))
        return json.loads(stored)

    @contextmanager
    def _running(self, place: Place, step: StepRow) -> Iterator[None]:
        outer = _INSIDE.set(place.inside(step))
        try:
            yield
        except BaseException as error:
            report = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")
            fault = storable(f"python:{type(error).__name__}")
            self._finish(place, step, Ending("failed", fault, stderr=report))
            raise
        finally:
            _INSIDE.reset(outer)

    def _finish(self, place: Place, step: StepRow, ending: Ending) -> None:
        record_ending(
            lambda: self._database.write(checkpoints.finish, place, step, ending),
            f"step {step.name} ran",
        )

    def sleep(self, duration: Duration) -> None:
        self._pause(Wait(parse_duration(duration)))

    def wait_for(
        self, queue: str, key: str | None = None, timeout: Duration | None = None
    ) -> bytes:
        seconds = None if timeout is None else parse_duration(timeout)
        key = None if key is None else check_label(key, "key")
        step, body = self._pause(Wait(seconds, None, check_queue(queue), key))
        if step.fault:
            raise TimeoutError(f"{step.name} timed out")
        return body or b""

    def _pause(self, wait: Wait) -> Reached:
        place = self._place()
        return pause(self._database, place, wait, in_place=self._is_shared, in_process=True)


def _as_text(argument: object) -> bytes:
    """What JSON can't hold, such as a connection, is compared by its type alone."""
    if isinstance(argument, bytes):
        return argument
    try:
        return json.dumps(argument, sort_keys=True, default=lambda v: type(v).__name__).encode()
    except (TypeError, ValueError):
        return type(argument).__name__.encode()


def _as_json(result: object) -> bytes:
    stored = json.dumps(result).encode()
    if len(stored) > limits.BODY_BYTES:
        raise InvalidInput("a step's result may be up to 16 MiB of JSON", remedy="return its path")
    return stored
