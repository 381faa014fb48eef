"""A change to the options of a queue, or of the defaults."""

from collections.abc import Iterable, Mapping

from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.text import quoted
from reliq_store.policy.settings import Settings, flag_of, parse_settings, setting_name
from reliq_store.queue import queues
from reliq_store.storage.unit_of_work import DEFAULTS, UnitOfWork


class SettingsChange:
    """Options to set and to remove, for a queue or for DEFAULTS, checked before a store is made."""

    def __init__(self, name: str, options: Mapping[str, object], unset: Iterable[str]) -> None:
        for_queue = name != DEFAULTS
        self.name = name
        self.settings: Settings = parse_settings(options, working_folder, for_queue=for_queue)
        self.unset = [setting_name(option, for_queue=for_queue) for option in unset]
        if both := [option for option in self.unset if option in self.settings]:
            raise InvalidInput(
                f"{flag_of(both[0])} is both set and unset", remedy="drop one of them"
            )

    def apply(self, change: UnitOfWork) -> None:
        """New defaults may bring no queue a conflict, as its messages would die of it."""
        change.sql.lock(["settings"])
        known = queues.conflicts(change) if self.name == DEFAULTS else None
        queues.configure(change, self.name, self.settings, self.unset)
        if known is not None:
            for queue, conflict in sorted(queues.conflicts(change).items() - known.items()):
                cause = f"in the queue {quoted(queue)}, {conflict}"
                raise InvalidInput(cause, remedy="first give that queue an option of its own")
