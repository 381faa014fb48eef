"""One line of a shell script: a whole process, from its start to its exit."""

from itertools import count

from bench import peers
from bench.measuring import (
    BIN,
    BODY,
    QUEUE,
    TEXT,
    Result,
    milliseconds,
    output_of,
    reliq,
    require,
    seconds_of,
    verdict,
)
from reliq_store import Store

ROUNDS = 30
LEAST_SPEEDUP = 3
MOST_BEHIND_ENQUEUE = 1.3
MOST_READING_BEHIND = 2


def _verbs(path):
    """For each verb, a function that prepares the store for one call and returns its arguments."""
    numbers = count()

    def on_message(verb):
        def prepare():
            with Store.open(path) as store:
                store.enqueue(verb, BODY)
                return verb, verb if verb == "receive" else store.receive(verb)[0].receipt

        return prepare

    def on_transaction(verb):
        def prepare():
            with Store.open(path) as store:
                transaction = store.transaction()
                transaction.enqueue(verb, BODY)
                return verb, "--tx", transaction.id

        return prepare

    return {
        "enqueue": lambda: ("enqueue", "enqueue", TEXT),
        **{verb: on_message(verb) for verb in ("receive", "ack", "nack")},
        "run": lambda: ("run", "--queue", "run", "--", "true"),
        "once": lambda: ("once", f"task-{next(numbers)}", "--", "true"),
        "begin": lambda: ("begin",),
        **{verb: on_transaction(verb) for verb in ("commit", "rollback")},
    }


def _check_effects(path, calls):
    states = {"enqueue": "ready", "receive": "running", "ack": "done", "nack": "scheduled"}
    with Store.open(path) as store:
        for verb, state in (states | {"commit": "ready"}).items():
            require(f"{state} after {verb}", store.count(verb, state=state), calls)
        require("left after run and rollback", store.count("run") + store.count("rollback"), 0)
        ran_again = [n for n in range(calls) if store.once(f"task-{n}", lambda version: None)]
        require("tasks that once had not run", ran_again, [])


def start(run):
    path, peer_path = run.new_path(), run.new_path()
    with Store.open(path) as store:
        store.set_queue("nack", interval="1h")
    peers.open_simplebroker(peer_path).close()

    def timed(argv):
        return seconds_of(lambda: output_of(argv))

    def calling(prepare):
        return lambda: timed(reliq(path, "--quiet", *prepare()))

    write = [BIN / "broker", "-d", peer_path.parent, "-f", peer_path.name, "write", QUEUE, TEXT]
    contenders = {verb: calling(prepare) for verb, prepare in _verbs(path).items()}
    seconds = run.in_turn(contenders | {"peer": lambda: timed(write)}, ROUNDS)
    _check_effects(path, run.scaled(ROUNDS))
    with peers.open_simplebroker(peer_path) as queue:
        require("written by simplebroker", queue.stats().pending, run.scaled(ROUNDS))

    ours, theirs = seconds.pop("enqueue"), seconds.pop("peer")
    yield Result(
        "`reliq enqueue`, whole process",
        milliseconds(ours),
        f"simplebroker `broker write`: {milliseconds(theirs)}",
        f"{theirs / ours:.2f}",
        f"at least {LEAST_SPEEDUP}",
        verdict(theirs >= LEAST_SPEEDUP * ours),
    )
    for verb, taken in seconds.items():
        yield Result(
            f"`reliq {verb}`, whole process",
            milliseconds(taken),
            "`reliq enqueue`",
            f"{taken / ours:.2f} as long",
            f"at most {MOST_BEHIND_ENQUEUE}",
            verdict(taken <= MOST_BEHIND_ENQUEUE * ours),
        )


def reading(run):
    path = run.new_path()
    output_of(reliq(path, "run", "--record", "--", "echo", TEXT))
    calls = [["status"], ["list", "default"], ["inspect", "1"], ["wait", "1"], ["output", "1"]]

    def timed(arguments):
        return lambda: seconds_of(lambda: output_of(reliq(path, *arguments)))

    contenders = {call[0]: timed(call) for call in [*calls, ["enqueue", QUEUE, TEXT]]}
    seconds = run.in_turn(contenders, ROUNDS)
    enqueue = seconds.pop("enqueue")
    for verb, taken in seconds.items():
        yield Result(
            f"`reliq {verb}`, whole process",
            milliseconds(taken),
            f"`reliq enqueue`: {milliseconds(enqueue)}",
            f"{taken / enqueue:.2f} as long",
            f"at most {MOST_READING_BEHIND}",
            verdict(taken <= MOST_READING_BEHIND * enqueue),
        )
