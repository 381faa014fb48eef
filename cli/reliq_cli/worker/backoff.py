"""How a worker backs off while the store is failing, or the machine is short of something."""

import time

from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.plan import DRAIN, Plan
from reliq_cli.worker.shutdown import Shutdown
from reliq_store.model.errors import OutcomeUnknown, ReliqError, Unavailable
from reliq_store.model.text import plural
from reliq_store.storage.backend import PATIENCE_SECONDS, Busy
from reliq_store.storage.outages import Outage
from reliq_store.storage.waiter import POLL_SECONDS

_QUIET_WHILE_BUSY_SECONDS = 5.0  # A large enqueue can hold the store for seconds.
_UNRESPONSIVE_SECONDS = 5.0
_FIRST_PAUSE_SECONDS = 0.1


class WorkerOutage(Outage):
    """What a worker makes of a run of ticks that failed."""

    is_unresponsive = False

    def note_try(self, began_at: float) -> None:
        self.is_unresponsive = time.monotonic() - began_at > _UNRESPONSIVE_SECONDS

    @property
    def is_worth_logging(self) -> bool:
        is_brief = self.seconds < _QUIET_WHILE_BUSY_SECONDS and not self.is_unresponsive
        return not (is_brief and isinstance(self.error, Unavailable))

    def patience(self, plan: Plan, shutdown: Shutdown, *, has_results: bool) -> float:
        """How many seconds of it a worker with no handler running sits out."""
        if shutdown.has_stopped_handlers:
            return 0
        if isinstance(self.error, Busy):
            return NEVER
        if has_results:  # A result that is dropped means work that runs again.
            return NEVER if shutdown.is_claiming else PATIENCE_SECONDS + plan.lease
        return NEVER if shutdown.is_claiming and plan.mode != DRAIN else PATIENCE_SECONDS

    def last_error(self, unrecorded: int) -> ReliqError:
        """For a worker that gives up."""
        if not unrecorded:
            return self.error
        lost = f"{plural(unrecorded, 'attempt')} ended, but that may not be recorded"
        return OutcomeUnknown(f"{lost}: {self.error}")


class Capacity:
    """How many slots to use. A shortage cuts it to what is running, and it grows back by steps."""

    def __init__(self, slots: int) -> None:
        self._most = self.slots = slots
        self._step = 1
        self._pause = _FIRST_PAUSE_SECONDS
        self._stalled_since: float | None = None
        self.grows_at = NEVER
        self.lack = ""  # the latest shortage

    def shrink(self, running: int, lack: str) -> None:
        self.lack = lack
        now = time.monotonic()
        if self._step > 1:  # The last step was one too many, so wait longer before the next.
            self._pause = min(2 * self._pause, POLL_SECONDS)
        self.slots, self._step = min(self.slots, running), 1
        self.grows_at = now + self._pause
        self._stalled_since = self._stalled_since or now

    def grow(self) -> None:
        """Takes the next step, if it is due."""
        now = time.monotonic()
        if now < self.grows_at:
            return
        if self._step > 2:  # Two steps in a row have held, so the shortage may be over.
            self._pause = _FIRST_PAUSE_SECONDS
        self.slots, self._step = min(self.slots + self._step, self._most), 2 * self._step
        self.grows_at = now + self._pause if self.slots < self._most else NEVER

    @property
    def is_short(self) -> bool:
        return self.grows_at != NEVER

    def note_progress(self) -> None:
        self._stalled_since = None

    @property
    def is_stalled(self) -> bool:
        """Whether no attempt has ended for a long time since a shortage."""
        since = self._stalled_since
        return since is not None and time.monotonic() - since > PATIENCE_SECONDS
