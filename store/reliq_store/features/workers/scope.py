"""Which work a worker may take."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Container, Iterator, Sequence

from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.queue.claim import Claimant, routes
from reliq_store.queue.holders import Holder
from reliq_store.queue.queues import CLAIMABLE, with_messages
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple


class Scope(NamedTuple):
    """What stays the same throughout a worker's life."""

    holder: Holder
    queues: Sequence[str]  # sorted; empty: all that have a handler or stored commands
    slots: int
    environment: Container[str]  # the names of the variables that it has
    handler: Handler | None = None
    only: Collection[int] | None = None
    is_caller: bool = False  # a `map`, whose holder is its call's

    def claimant(self, token: int = 0, busy: Collection[int] = ()) -> Claimant:
        holder, is_inline = self.holder.token, self.only is not None
        return Claimant(
            token, holder, 0, self.handler, self.only, busy, None, self.is_caller, is_inline
        )

    @property
    def is_listed(self) -> bool:
        """Whether it counts as one of the store's workers."""
        return self.only is None and not self.is_caller

    def lacks(self, policy: Policy) -> list[str]:
        """What this worker would need before it could run a message under the policy."""
        unset = [name for name in policy.secret_variables() if name not in self.environment]
        return [*unset, *policy.unknown]

    def serves(self, view: Snapshot, queue: str) -> bool:
        at = bisect_left(self.queues, queue)
        is_named = not self.queues or queue in self.queues[at : at + 1]
        return is_named and bool(routes(view, queue, self.claimant()))

    def with_ready_work(self, view: Snapshot, after: str) -> Iterator[str]:
        """The served queues that may have some, from the one after `after` round to it."""
        # With one queue, the claim itself is as cheap as asking whether there is anything to claim.
        if len(self.queues) == 1 and not self.lacks(view.queue_policy(self.queues[0])):
            if routes(view, self.queues[0], self.claimant()):
                yield self.queues[0]
            return
        yield from self._ready_between(view, after, None)
        if after:
            yield from self._ready_between(view, "", after)

    def _ready_between(self, view: Snapshot, after: str, last: str | None) -> Iterator[str]:
        while after != last:
            if self.queues:  # Others' queues are passed over without being looked at.
                following = bisect_right(self.queues, after)
                if following == len(self.queues):
                    return
                name = next(with_messages(view, CLAIMABLE, start=self.queues[following]), None)
            else:
                name = next(with_messages(view, CLAIMABLE, after=after), None)
            if name is None or (last is not None and name > last):
                return
            if self.serves(view, name):
                yield name
            after = name
