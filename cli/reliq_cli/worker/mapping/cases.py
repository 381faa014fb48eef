"""The items of a `map`, as the cases of its report."""

from reliq_cli.ci.cases import Case, Failure
from reliq_cli.ci.report import Report
from reliq_cli.process import destination
from reliq_cli.process.spawning import Exit
from reliq_cli.worker.mapping.jobs import Job
from reliq_store.model.outcomes import Outcome
from reliq_store.model.states import CANCELLED, DONE

_NOT_RUN = Case("item", "", "")


class ItemCases:
    def __init__(self, report: Report) -> None:
        self._report, self._is_log = report, destination.of_stdout() == "log"
        self._unfinished: dict[Job, Case] = {}

    def note_attempt(self, job: Job, outcome: Outcome, ended: Exit | None) -> None:
        failure = self._report.failure_of(outcome, ended, is_log=self._is_log)
        self._unfinished[job] = self._unfinished.get(job, _NOT_RUN).after(job.seconds or 0, failure)

    def finish(self, job: Job, state: str = DONE, cause: str = "") -> None:
        """The items of a batch share its result, and its time."""
        case = self._unfinished.pop(job, _NOT_RUN)
        if state == CANCELLED and not case.attempts:
            case = case._replace(why_skipped="cancelled")
        elif state != DONE and not case.has_failed:
            case = case.after(0, Failure(cause or state), attempts=0)
        elif state == DONE:  # It may have been acknowledged by another process.
            case = case._replace(has_failed=False)
        case = case._replace(seconds=case.seconds / len(job.items))
        for item, number in zip(job.items, job.numbers, strict=True):
            self._report.add_item(job.label or item, number, case)
