"""What a worker was asked to do."""

from collections.abc import Sequence

from reliq_cli.worker.shutdown import Shutdown
from reliq_store.model.rows import MessageRow
from reliq_store.policy.handlers import Handler
from reliq_store.storage import topics
from reliq_store.tuples import NamedTuple

DRAIN = "drain"
UNTIL_EMPTY = "until-empty"


class Plan(NamedTuple):
    queues: Sequence[str] = ()
    handler: Handler | None = None
    slots: int = 1
    lease: float = 30.0
    grace: float = 30.0
    mode: str | None = None
    max_messages: int | None = None
    max_time: float | None = None
    only: Sequence[int] | None = None  # one attempt at each of these

    def shutdown(self) -> Shutdown:
        return Shutdown(self.grace, self.max_messages, self.max_time)

    def topics(self) -> int:
        """Given messages may be in any queue."""
        return topics.for_worker(self.queues) if self.only is None else topics.ALL

    def covers(self, message: MessageRow) -> bool:
        """A worker applies every queue's timers, but reports only on the work that it was given."""
        if self.only is not None:
            return message.id in self.only
        return not self.queues or message.queue in self.queues
