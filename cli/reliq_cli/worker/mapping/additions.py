"""What each item of a map that remembers adds to files such as GITHUB_OUTPUT.

It is kept with the item's success, so a skip writes just its own again, even after a kill.
"""

from collections.abc import Callable, Mapping
from functools import partial

from reliq_cli.ci import withheld
from reliq_cli.ci.additions import Copies
from reliq_cli.ci.report import Report
from reliq_cli.process.spawning import Exit
from reliq_cli.worker.mapping.jobs import Job
from reliq_store.features.calls import maps
from reliq_store.features.steps import additions
from reliq_store.features.variables import files
from reliq_store.model.errors import Conflict
from reliq_store.model.rows import MessageRow
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork


class ItemAdditions:
    def __init__(self, database: Database, request: maps.MapRequest, report: Report) -> None:
        self._database, self._request, self._report = database, request, report
        self._copies: dict[int, Copies] = {}  # by message, as are the next two
        self._releases: dict[int, Callable[[], None]] = {}
        self._unrecorded: dict[int, tuple[MessageRow, additions.Additions]] = {}
        self.refusal: Conflict | None = None  # for the first skipped item whose were not kept

    def variables(self, message_id: int) -> Mapping[str, str]:
        """For its command."""
        if message_id not in self._copies:
            self._copies[message_id] = Copies(self._report.value_files)
            self._copies[message_id].make()
        return self._copies[message_id].env

    def collect(self, message: MessageRow, ended: Exit) -> None:
        copies = self._copies.pop(message.id)
        self._report.note_exit(ended, copies)
        self._report.pass_on(copies)
        copies.close()
        save = partial(self._save, message.id)
        if not ended.status and (
            added := withheld.set_aside(self._report.additions(copies), ended, save)
        ):
            self._unrecorded[message.id] = message.copy(), added

    def _save(self, message_id: int, data: bytes) -> str:
        """A file's lock takes a descriptor, so it is held only until its item is recorded."""
        path, self._releases[message_id] = files.hold(self._database, data)
        return path

    def record(self, change: UnitOfWork) -> None:
        for message, added in self._unrecorded.values():
            additions.save_with_attempt(change, message, added)

    def note_recorded(self, message_id: int) -> None:
        self._unrecorded.pop(message_id, None)
        if release := self._releases.pop(message_id, None):
            release()

    def write_again(self, job: Job) -> None:
        if not (kept := self._database.read(additions.of_last_attempt, job.ids[0])):
            return
        remedy = f"--redo GLOB runs some again, and {maps.how_to_start_over(self._request)}"
        try:
            kept, _ = withheld.give_again(kept, self._database.location, job.shown, remedy)
            self._report.write_again(kept, job.shown, remedy)
        except Conflict as refusal:  # The items that are running must end first.
            self.refusal = self.refusal or refusal

    def close(self) -> None:
        for copies in self._copies.values():
            self._report.pass_on(copies)
            copies.close()
