"""Steps, sleeps, awaits and questions for a Python handler."""

import json
import sys
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import timedelta
from inspect import iscoroutinefunction
from typing import Any, Self

from reliq_store.features.steps import checkpoints, questions
from reliq_store.features.steps.checkpoints import Ending, Place, Reached, StepRequest
from reliq_store.features.steps.pausing import Pause
from reliq_store.features.steps.waiting import TIMEOUT, Wait
from reliq_store.model import limits, masking, secrets
from reliq_store.model.errors import InvalidInput
from reliq_store.model.fingerprints import Fingerprint, of_arguments
from reliq_store.model.text import check_label, check_name, check_queue, storable
from reliq_store.model.times import parse_duration
from reliq_store.queue.receipts import parse_receipt
from reliq_store.storage.database import Database
from reliq_store.storage.outages import record_ending
from reliq_store.tuples import NamedTuple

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
        work = Fingerprint(of_arguments(map(_as_text, args)))
        request = StepRequest(self._place(), check_name(name), work=work)
        if iscoroutinefunction(function):
            return self._awaited(request, lambda: function(*args))
        with _Call(self._database, request) as call:
            return call.result() if call.is_skipped else call.record(function(*args))

    async def _awaited(self, request: StepRequest, function: Callable[[], Awaitable[Any]]) -> Any:
        with _Call(self._database, request) as call:
            return call.result() if call.is_skipped else call.record(await function())

    def sleep(self, duration: Duration) -> None:
        self._refuse_to_block("sleep")
        self._pause(Wait(parse_duration(duration))).until_over()

    async def sleep_async(self, duration: Duration) -> None:
        await self._pause(Wait(parse_duration(duration))).until_over_async()

    def wait_for(
        self, queue: str, key: str | None = None, timeout: Duration | None = None
    ) -> bytes:
        self._refuse_to_block("wait_for")
        return _answer(self._pause(_await(queue, key, timeout)).until_over())

    async def wait_for_async(
        self, queue: str, key: str | None = None, timeout: Duration | None = None
    ) -> bytes:
        return _answer(await self._pause(_await(queue, key, timeout)).until_over_async())

    def ask(self, text: str, timeout: Duration | None, *, other_person: bool) -> "Approval":
        self._refuse_to_block("ask")
        return _verdict(self._pause(_ask(text, timeout, other_person)).until_over())

    async def ask_async(
        self, text: str, timeout: Duration | None, *, other_person: bool
    ) -> "Approval":
        return _verdict(await self._pause(_ask(text, timeout, other_person)).until_over_async())

    def _pause(self, wait: Wait) -> Pause:
        place = self._place()
        return Pause(self._database, place, wait, in_place=self._is_shared, in_process=True)

    def _refuse_to_block(self, verb: str) -> None:
        if self._is_shared and _is_in_event_loop():
            raise InvalidInput(
                f"message.{verb} would block the other messages of this process",
                remedy=f"write: await message.{verb}_async(...)",
            )


class Approval(NamedTuple):
    """It is true if the question was approved."""

    approved: bool
    note: str
    by: str

    def __bool__(self) -> bool:
        return self.approved


class _Call:
    """One call of a step. Its block is inside the step, which ends when the block does."""

    def __init__(self, database: Database, request: StepRequest) -> None:
        self._database, self._place = database, request.place
        self._step, stored, *_ = checkpoints.start(database, request)
        self._stored, self.is_skipped = stored or b"", stored is not None

    def __enter__(self) -> Self:
        self._outer = _INSIDE.set(self._place.inside(self._step))
        return self

    def record(self, result: object) -> Any:
        self._stored = _as_json(result)
        return self.result()

    def result(self) -> Any:
        return json.loads(self._stored)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _INSIDE.reset(self._outer)
        if self.is_skipped:
            return
        ending = _failure(error) if error is not None else Ending(stdout=self._stored)
        record_ending(
            lambda: self._database.write(checkpoints.finish, self._place, self._step, ending),
            f"step {self._step.name} ran",
        )


def _failure(error: BaseException) -> Ending:
    report = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")
    report, _ = masking.mask(report, secrets.of_command({}) | secrets.announced())
    return Ending("failed", storable(f"python:{type(error).__name__}"), stderr=report)


def _is_in_event_loop() -> bool:
    with suppress(KeyError, RuntimeError):
        return bool(sys.modules["asyncio"].get_running_loop())
    return False


def _await(queue: str, key: str | None, timeout: Duration | None) -> Wait:
    seconds = None if timeout is None else parse_duration(timeout)
    return Wait(seconds, None, check_queue(queue), None if key is None else check_label(key, "key"))


def _answer(reached: Reached) -> bytes:
    if reached.step.fault == TIMEOUT:
        raise TimeoutError(f"{reached.step.name} timed out")
    return reached.stdout or b""


def _ask(text: str, timeout: Duration | None, other_person: bool) -> Wait:
    seconds = None if timeout is None else parse_duration(timeout)
    return Wait(seconds, question=questions.check_text(text), other_person=other_person)


def _verdict(reached: Reached) -> Approval:
    note, question = _answer(reached).decode(), reached.step.asked()
    assert question
    return Approval(not reached.step.fault, note, str(question.by))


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
