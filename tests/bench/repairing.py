"""Finding out what broke, in a large store."""

from bench import scale
from bench.measuring import BODY, Result, require, seconds_of, verdict
from reliq_store import Store
from reliq_store.model.outcomes import FAILED, Outcome
from reliq_store.queue.settle import settle

MESSAGES = 1_000_000
FEW = 20
MOST_SLOWDOWN = 2


def _fail(change, ids):
    """Each with an error of its own, which no mask merges: the worst case for counting them."""

    def outcome(message):
        word = str(message.id).translate(str.maketrans("0123456789", "ghijklmnop"))
        return Outcome(FAILED, "exit:7", stderr=f"no user named {word}\n".encode(), final=True)

    settle(change, [(message, outcome(message)) for message in change.locked(ids)])


def _kill(store, count):
    for start in range(0, count, 1000):
        received = store.receive("work", limit=min(1000, count - start))
        store._database.write(_fail, [message.id for message in received])


def selecting(run):
    count = run.scaled(MESSAGES)
    reads = {
        "Listing": lambda store: len(list(store.list("work", state="dead"))),
        "Counting": lambda store: store.count("work", state="dead"),
    }

    def timed(read, store):
        return lambda: seconds_of(lambda: require("dead", read(store), FEW))

    with Store.open(run.new_path()) as small, Store.open(run.new_path()) as large:
        for store, others in (small, 0), (large, count):
            store.enqueue_many("work", [BODY] * FEW)
            _kill(store, FEW)
            store.enqueue_many("work", [BODY] * others)
        for work, read in reads.items():
            contenders = {"large": timed(read, large), "small": timed(read, small)}
            among, alone = run.in_turn(contenders, 100).values()
            yield Result(
                f"{work} {FEW} dead messages among {count:,} others",
                f"{among * 1000:.2f} ms",
                f"without the others: {alone * 1000:.2f} ms",
                f"{among / alone:.2f} as long",
                f"at most {MOST_SLOWDOWN}",
                verdict(among <= MOST_SLOWDOWN * alone),
            )


def triage(run):
    path, count = run.new_path(), run.scaled(MESSAGES)
    with Store.open(path) as store:
        store.enqueue_many("work", (BODY for _ in range(count)))
        _kill(store, count)
    seconds, peak = scale.run(path, "list", "--count-by", "error")
    yield Result(
        f"`list --count-by error`, {count:,} dead",
        f"{peak:.0f} MB, in {seconds:.1f} s",
        target=f"under {scale.MOST_MEGABYTES} MB",
        met=verdict(peak < scale.MOST_MEGABYTES),
    )
