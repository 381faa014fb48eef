"""Judges the evidence against the guarantees. It imports nothing of reliq's."""

from torture.checker import migration
from torture.checker.calls import CallRules


def check(evidence):
    """The breaches, as {guarantee: [what was seen]}."""
    checker = CallRules(evidence)
    rules = {
        "nothing acknowledged is lost": checker.acknowledged,
        "nothing refused is stored": checker.refused,
        "a key names one message": checker.keys,
        "a group runs in turn": checker.groups,
        "attempts never overlap": checker.overlaps,
        "every run is a counted attempt": checker.attempts,
        "at-least-once finishes": checker.at_least_once,
        "at-most-once never starts twice": checker.at_most_once,
        "exactly-once books once": checker.exactly_once,
        "commits are all or nothing": checker.commits,
        "compensations follow rollbacks": checker.compensations,
        "a task succeeds once": checker.tasks,
        "a cancel or a replay holds": checker.revocations,
        "a step that succeeded is skipped": lambda: checker.kept("s"),
        "an at-most-once step never starts twice": checker.at_most_once_steps,
        "a step that started is undone": checker.undos,
        "an await takes its message once": checker.awaits,
        "a question takes one answer, and keeps it": checker.approvals,
        "nobody approves their own run": checker.other_persons,
        "a script finishes": checker.scripts,
        "a named retry succeeds once": lambda: checker.kept("retry"),
        "a named map runs only what is left": lambda: checker.kept("map"),
        "a killed map repeats only its last moment": checker.windows,
        "a map's output is whole": checker.maps,
        "an at-most-once item never starts twice": checker.at_most_once_items,
        "a file of results is whole, and stays": checker.results,
        "a command gets its caller's variables and input": checker.surroundings,
        "saved variables and input stay out of the store": checker.leaks,
        "a cause posts one notice": checker.notices,
        "each death is told once": checker.deaths,
        "a notice arrives, and again only after a failure": checker.deliveries,
        "history has each run once, as it ended": checker.history,
        "a child runs only after its parents": checker.dependencies,
        "a tick is enqueued exactly once": checker.ticks,
        "an outbox row becomes one message": checker.outbox,
        "a lock never has more holders than slots": checker.locks,
        "a shortage is no message's fault": checker.shortages,
        "all work ends, once there is peace": lambda: evidence.unfinished,
        "no process is left behind": lambda: evidence.left_behind,
        "no call ends in a traceback or a usage error": checker.misfires,
        "doctor is clean": checker.doctor,
    }
    return _breaches(rules)


def check_migration(looks):
    return _breaches(
        {
            "a migration is all or nothing": lambda: migration.is_whole(looks),
            "a migration keeps all work as it was": lambda: migration.keeps_work(looks),
        }
    )


def _breaches(rules):
    return {name: breaches for name, rule in rules.items() if (breaches := list(rule()))}
