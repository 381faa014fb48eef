"""`worker`: run handlers and stored commands, under their policies."""

import os

from reliq_cli.arguments.declarations import (
    Call,
    command,
    many,
    option,
    parse_message,
    repeated,
    switch,
)
from reliq_cli.arguments.options import parse_count, parse_slots
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output.streams import say
from reliq_cli.process.environment import read_env_file
from reliq_cli.worker.gate import Deaths, Gate
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import Worker
from reliq_cli.worker.plan import DRAIN, UNTIL_EMPTY, Plan
from reliq_store import lazy
from reliq_store.features.workers import backlog, tick, workers
from reliq_store.features.workers.scope import Scope
from reliq_store.model.errors import InvalidInput, NotFound, Unavailable
from reliq_store.model.rows import working_folder
from reliq_store.model.selectors import parse_since, to_moment
from reliq_store.model.text import check_queue
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.policy.handlers import Handler, check_handler
from reliq_store.queue.holders import parse_lease
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_cli.worker import inline


class WorkerCall(Call):
    queues = many("QUEUE", "Default: all that it can.", check_queue)
    handler = option("--handler", "HANDLER", "In place of the named queues' own.", check_handler)
    jobs = option("--jobs", "N", "How many at a time.", parse_slots, short="-j", default="1")
    drain = switch("--drain", "For cron: exit once nothing is due.")
    until_empty = switch("--until-empty", "For CI: stay through retries. Exit 1 if any is dead.")
    no_strict = switch("--no-strict", "With --until-empty: pass unknown queues and older deaths.")
    since = option("--since", "DUR|TIME", "With --until-empty: pass deaths before it.", parse_since)
    strict = switch("--strict", "With --until-empty: exit 3 for a missing store too.")
    single = switch("--single", "Exit 0 at once if a worker already serves these queues.")
    id = repeated("--id", "ID", "Only attempt this message, once.", parse_message)
    max_messages = option("--max-messages", "N", "Stop claiming after this many.", parse_count)
    max_time = option(
        "--max-time", "DUR", "Stop claiming after this long.", parse_positive_duration
    )
    lease = option("--lease", "DUR", "Renewed while a handler runs.", parse_lease, default="30s")
    grace = option(
        "--grace", "DUR", "What handlers get after a signal.", parse_duration, default="30s"
    )
    env_file = repeated("--env-file", "PATH", "Set these NAME=VALUE lines first.", str)
    verbose = switch("--verbose", "Log successes too.", short="-v")
    log_format = option(
        "--log-format", "FORMAT", "Of stderr.", str, choices=("text", "json"), default="text"
    )


@command(
    "worker",
    examples=[
        "reliq worker --drain --single",
        "reliq worker mail -j 4",
        "reliq worker thumbnails --handler python:images:shrink --until-empty",
    ],
)
def worker(call: WorkerCall) -> int:
    """Run handlers and stored commands, and retry failures.

    It works the named queues in turn, or all that have a handler or stored commands. It logs
    failures on stderr, and is silent in a pipe when all goes well.

    SIGTERM or Ctrl-C stops it claiming, and lets handlers finish for --grace. Then, or on a
    second signal, it stops them and gives their messages back, which spends no retry.
    """
    for path in call.env_file:
        os.environ.update(read_env_file(path))
    plan = _plan(call)
    log = WorkerLog(verbose=call.verbose, as_json=call.log_format == "json")
    if call.id:
        _warn_of_unused_options(call, log)
    with open_store(call, create=plan.mode is None and not call.id, writes=True) as database:
        if call.id:
            return 0 if inline.run_inline(database, call.id, plan, log) else 1
        deaths = Deaths()
        running = Worker(database, plan, log, sink=deaths if plan.mode == UNTIL_EMPTY else None)
        warn = log.warn_once if call.no_strict else None
        gate = Gate(database, running.scope, command_prefix(call), warn)
        if call.strict and not database.backend.exists:
            raise NotFound("there is no store to work on", remedy="check --db and RELIQ_DB")
        if plan.mode == UNTIL_EMPTY:
            gate.check_names()
            for queue in gate.paused():
                log.warn_once(f"queue {queue} is paused; waiting for reliq queue resume {queue}")
        for queue in database.read(backlog.without_handler, running.scope):
            remedy = (
                f"queue {queue} has messages but no handler; add --handler, or see reliq queue set"
            )
            if plan.mode and not database.read(backlog.serves_any, running.scope):
                raise InvalidInput(remedy)
            log.warn_once(remedy)
        if call.single and (rival := database.write(_check_in_alone, running.scope)):
            if call.verbose or os.isatty(2):
                say(f"{rival.actor} already serves these queues")
            return 0
        log_position = database.read(backlog.log_position)
        if plan.mode and log.progress.is_wanted:
            log.progress.total = database.read(backlog.count_ready, running.scope)
        running.run()
        if log.progress.is_wanted:
            say(log.summary())
        if plan.mode:
            gate.check_skipped(only_due=plan.mode == DRAIN)
        if plan.mode == UNTIL_EMPTY:
            if not running.ran_out_of_work and database.read(backlog.has_unfinished, running.scope):
                raise Unavailable(
                    "the worker stopped with messages unfinished", remedy="run it again"
                )
            gate.check_deaths(log_position, deaths, to_moment(call.since))
            gate.check_served(log_position)
    return 0


def _plan(call: WorkerCall) -> Plan:
    if call.handler and not call.queues:
        raise InvalidInput("--handler needs the queues that it is for", remedy="name them")
    if call.drain and call.until_empty:
        raise InvalidInput(
            "--drain and --until-empty end at different times", remedy="give one of them"
        )
    gating = {
        "--strict": call.strict,
        "--no-strict": call.no_strict,
        "--since": call.since is not None,
    }
    for flag, is_given in gating.items():
        if is_given and not call.until_empty:
            raise InvalidInput(f"{flag} is for --until-empty", remedy=f"add that, or drop {flag}")
    if call.strict and call.no_strict:
        raise InvalidInput("--strict contradicts --no-strict", remedy="drop one of them")
    if call.id and call.queues:
        raise InvalidInput("--id names the messages, so it takes no queue")
    return Plan(
        queues=sorted(set(call.queues)),
        handler=Handler(call.handler, working_folder()) if call.handler else None,
        slots=call.jobs,
        lease=call.lease,
        grace=call.grace,
        mode=DRAIN if call.drain else UNTIL_EMPTY if call.until_empty else None,
        max_messages=call.max_messages,
        max_time=call.max_time,
    )


def _warn_of_unused_options(call: WorkerCall, log: WorkerLog) -> None:
    if call.until_empty:
        log.warn_once("--until-empty has no effect with --id, which makes one attempt")
    if call.single:
        log.warn_once("--single has no effect with --id")


def _check_in_alone(change: UnitOfWork, scope: Scope) -> workers.WorkerRow | None:
    rival = workers.find_rival(change, scope.queues)
    if rival is None:
        scope.holder.hold(change)
        tick.check_in(change, scope)
    return rival
