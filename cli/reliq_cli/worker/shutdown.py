"""When a worker stops claiming, and when it stops its handlers."""

import time

from reliq_cli.process.spawning import NEVER


class Shutdown:
    """Its times are by the monotonic clock."""

    def __init__(self, grace: float, max_messages: int | None, max_time: float | None) -> None:
        self._grace = grace
        self._stop_claiming_at = time.monotonic() + (max_time or NEVER)
        self._stop_handlers_at = NEVER
        self.claims_left = max_messages or NEVER
        self.signals: list[int] = []
        self.has_stopped_handlers = False

    @property
    def is_claiming(self) -> bool:
        return self.claims_left > 0 and time.monotonic() < self._stop_claiming_at

    @property
    def is_urgent(self) -> bool:
        """After a third signal, handlers are killed without a SIGTERM first."""
        return len(self.signals) > 2

    def deadlines(self) -> tuple[float, float]:
        return self._stop_claiming_at, self._stop_handlers_at

    def on_signal(self, number: int) -> None:
        """The first starts the grace period, and any other ends it."""
        now = self._stop_claiming_at = time.monotonic()
        self._stop_handlers_at = now if self.signals else now + self._grace
        self.signals.append(number)

    def stop_now(self) -> None:
        self._stop_claiming_at = self._stop_handlers_at = time.monotonic()

    def take_stop_order(self) -> bool:
        """True when the handlers must be stopped: once for the grace period, and for each signal
        after the first."""
        if time.monotonic() < self._stop_handlers_at:
            return False
        self._stop_handlers_at = NEVER
        self.has_stopped_handlers = True
        return True
