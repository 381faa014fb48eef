"""What a `map` says when it ends, and how it exits."""

import os
import signal
from contextlib import suppress

from reliq_cli.output.streams import complain, say
from reliq_cli.worker.mapping.sink import MOST_NAMED
from reliq_cli.worker.mapping.worker import MapWorker
from reliq_store import lazy
from reliq_store.features.calls import maps
from reliq_store.features.calls.maps import MapRequest
from reliq_store.model.errors import STORE_TROUBLE, Conflict
from reliq_store.model.text import plural, quoted
from reliq_store.policy.settings import AT_MOST_ONCE
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.worker.mapping import reports


def is_complete(worker: MapWorker) -> bool:
    tally = worker.tally
    return worker.has_read_all and tally.done + tally.skipped == tally.read


def has_passed(worker: MapWorker) -> bool:
    """Every item is done, and its output has been printed."""
    tally = worker.tally
    is_exact = not (tally.cut or tally.unheld or tally.unskipped or worker.printer.error)
    return is_exact and is_complete(worker)


def write_reports(worker: MapWorker, files: "reports.Reports") -> None:
    """A file that lacks some items must not pass for a whole one."""
    if worker.has_read_all and not (worker.signals or worker.printer.error):
        files.write()
    elif not isinstance(worker.printer.error, BrokenPipeError):
        why = "was stopped" if worker.has_read_all else "did not reach its input's end"
        for path in files.paths:
            old = "; the file that is there is an earlier one" * os.path.exists(path)
            complain(f"{quoted(path)} is not written, as the map {why}{old}")


def say_what_has_left(
    database: Database,
    request: MapRequest,
    worker: MapWorker,
    started: maps.Started,
    *,
    has_bare_rows: bool,
    results: str | None,
) -> None:
    """Of done items. Without a key, an edited row looks like one that has gone and a new one."""
    may_be_edited = has_bare_rows and worker.tally.skipped and worker.tally.done
    if not (started.resumes and worker.has_read_all and (may_be_edited or results)):
        return
    with suppress(*STORE_TROUBLE):
        if gone := database.read(maps.done_but_dropped, request, started.at):
            items = plural(gone, "done row" if has_bare_rows else "done item")
            said = [f"{items} {'is' if gone == 1 else 'are'} no longer in the input"]
            said += ["a row that was edited has run again, as a new one"] if may_be_edited else []
            said += [f"{quoted(results)} has only this input's"] if results else []
            say("; ".join(said))


def conclude(
    request: MapRequest, worker: MapWorker, new_script: str | None, file_word: str | None
) -> int:
    """`file_word` is the argument to suggest for --input."""
    tally = worker.tally
    if isinstance(worker.printer.error, BrokenPipeError):
        return 128 + signal.SIGPIPE
    if request.name is not None and worker.has_read_all and not tally.read:
        say("the input has no items")
    if tally.skipped:
        say(f"skipped {plural(tally.skipped, 'item')} that had already succeeded")
    if tally.changed > MOST_NAMED:
        say(f"{tally.changed:,} items ran again, as their input has changed")
    for refusal in tally.refused[:MOST_NAMED]:
        complain(refusal)
    for failure in tally.failures:
        complain(f"failed: {failure}")
    if tally.cut:
        complain(
            f"the stored output of {plural(tally.cut, 'skipped item')} is not whole and exact, so "
            f"it is left out; --redo GLOB runs some again, and {maps.how_to_start_over(request)}"
        )
    if worker.has_read_all and tally.unskipped:
        complain(
            "the output is not exact: an earlier batch printed for all its items together, and "
            f"only some of those were skipped; {maps.how_to_start_over(request)}"
        )
    if tally.unheld:
        items = plural(len(tally.unheld), "item")
        complain(f"the output of {items} could not be held, so it is left out: {tally.unheld[0]}")
    is_unfinished = tally.done + tally.skipped + len(tally.refused) < tally.read
    if (
        not is_complete(worker)
        and (tally.read or worker.signals)
        and (is_unfinished or not tally.refused)
    ):
        complain(f"{_summary(worker)}; {_how_to_go_on(request, worker)}")
    if tally.stopped and worker.signals:
        complain(
            f"{plural(tally.stopped, 'item')} stopped in mid-run may have had an effect, and will "
            "run again on the next call; --delivery at-most-once starts no item twice"
        )
    if error := worker.printer.error or worker.source.reader.error:
        raise error
    if worker.signals:
        return 128 + worker.signals[0]
    if tally.refused:
        as_input = f", --input {file_word} each whose file has changed" if file_word else ""
        others = "" if tally.has_guarded else f"{as_input}, and --assume-same none"
        raise Conflict(
            f"{plural(len(tally.refused), 'item')} did not run again",
            remedy=f"--redo GLOB runs those that match{others}",
        )
    if new_script and tally.skipped:
        how = maps.how_to_start_over(request)
        if tally.skipped == tally.read and request.step is None:
            raise Conflict(f"every item is done, but {new_script}", remedy=how)
        say(f"{new_script} since the skipped items ran; {how}")
    return int(not has_passed(worker))


def _summary(worker: MapWorker) -> str:
    tally = worker.tally
    parts = [f"{tally.done + tally.skipped:,} of {plural(tally.read, 'item')} done"]
    parts += [f"{tally.failed:,} failed"] if tally.failed else []
    if left := tally.read - tally.done - tally.skipped - tally.failed - len(tally.refused):
        parts.append(f"{left:,} cancelled")
    if not worker.has_read_all:
        parts.append("and the rest not read")
    return ", ".join(parts)


def _how_to_go_on(request: MapRequest, worker: MapWorker) -> str:
    if request.step is not None:
        return "the script's next attempt runs only what is not done"
    if request.name is None:
        flag = "--step" if "RELIQ_RECEIPT" in os.environ else "--name"
        return f"with {flag} NAME, a second call would run only what is not done"
    again = f"call it again{' without --fresh' if request.fresh else ''}"
    if worker.policy.delivery == AT_MOST_ONCE:
        return f"{again} to run any that never started; --delivery at-least-once adds the rest"
    return f"{again} to run only what is not done"
