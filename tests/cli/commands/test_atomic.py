"""`atomic`, and the compensations of `run --on-rollback`."""

from support.attempts import faults, state
from support.command import wait_until
from support.trees import TREE, wait_for_tree

UNDO = "reliq run --on-rollback --interval 0 -- sh -c 'echo {0} >> undone' > /dev/null"


def atomic(reliq, script, *options, **expected):
    return reliq("atomic", *options, "--", "sh", "-c", script, **expected)


def bodies(reliq, queue):
    return [message.body for message in reliq.store.receive(queue, limit=99)]


def test_a_move_between_queues_happens_whole_or_not_at_all(reliq_on_each):
    reliq, move = reliq_on_each, "reliq receive in --raw | reliq enqueue out"
    reliq.store.enqueue("in", "parcel")
    assert "tx-1 was rolled back" in atomic(reliq, f"{move}; exit 9", status=9).err
    assert (state(reliq, 1), faults(reliq, 1), bodies(reliq, "out")) == ("ready", ["rollback"], [])
    atomic(reliq, move)
    assert (state(reliq, 1), bodies(reliq, "out")) == ("done", [b"parcel"])


def test_statuses_stdin_and_the_store_are_passed_on(reliq):
    reliq("atomic", "--", "no-such-command", status=127)
    atomic(reliq, "kill -9 $$", status=137)
    done = atomic(reliq, 'cat; echo "$RELIQ_TX $RELIQ_DB"', "--db", "other.db", input="typed ")
    assert done.out == f"typed tx-1 {reliq.folder.resolve()}/other.db\n"


def test_a_nested_failure_dooms_the_outer_one_unless_it_is_new(reliq_on_each):
    reliq = reliq_on_each
    doomed = (
        f"{UNDO.format('it')}; reliq atomic -- reliq enqueue q joined; reliq atomic -- false; :"
    )
    assert "a nested atomic failed" in atomic(reliq, doomed, status=5).err
    assert (reliq.folder / "undone").read_text() == "it\n"
    atomic(reliq, "reliq atomic --new -- reliq enqueue q own; false", status=1)
    atomic(reliq, "reliq atomic --new -- false; reliq atomic -- reliq enqueue q outer")
    assert bodies(reliq, "q") == [b"own", b"outer"]


def test_only_the_owner_ends_it_and_nothing_runs_for_good_inside_it(reliq):
    tries = ["commit", "rollback", "run -- touch ran", "once t -- touch ran"]
    script = "".join(f"reliq {words}; echo $?; " for words in tries)
    done = atomic(reliq, f"{script} {UNDO.format('it')}; reliq run --later -- touch ran >&2")
    assert done.out.split() == ["4", "4", "2", "2"]
    assert (reliq.store.count(), state(reliq, 2)) == (1, "ready")
    assert not (reliq.folder / "ran").exists()


def test_a_long_command_keeps_its_own_and_a_joined_transaction_open(reliq):
    own = reliq.start("atomic", "--lease", "2s", "--", "sleep", 3)
    tx = reliq.store.transaction(timeout=2)
    joined = reliq.start("atomic", "--tx", tx.id, "--", "sh", "-c", "touch began; sleep 3")
    wait_until(lambda: (reliq.folder / "began").exists() or tx.extend(2))
    while joined.poll() is None:
        reliq.store.receive("q", wait=0.1)  # Applies any timer that is overdue.
    tx.commit()
    assert (own.wait(), joined.wait()) == (0, 0)


def test_compensations_run_at_once_last_first_and_a_failing_one_holds_the_rest(reliq):
    stuck = "reliq run --on-rollback --interval 1h -- test -e mended"
    script = "; ".join([UNDO.format("a"), stuck, UNDO.format("b"), UNDO.format("c"), "exit 3"])
    assert "message 2" in atomic(reliq, script, status=3).err
    assert (reliq.folder / "undone").read_text() == "c\nb\n"
    (reliq.folder / "mended").touch()
    reliq.store.replay(2)
    reliq("worker", "--drain")
    assert (reliq.folder / "undone").read_text() == "c\nb\na\n"


def test_sigterm_rolls_back_and_undoes_at_once(reliq):
    process = reliq.start("atomic", "--", "sh", "-c", f"{UNDO.format('a')}; {TREE}")
    wait_for_tree(reliq)
    process.terminate()
    assert (process.wait(), (reliq.folder / "undone").read_text()) == (143, "a\n")


def test_after_sigkill_a_worker_rolls_it_back_and_undoes_it(reliq_on_each):
    reliq = reliq_on_each
    script = "; ".join([UNDO.format("a"), "reliq enqueue q half", UNDO.format("b"), TREE])
    process = reliq.start("atomic", "--lease", "2s", "--", "sh", "-c", script)
    wait_for_tree(reliq)
    process.kill()
    reliq.start("worker", "-j", 4)
    wait_until(lambda: reliq.store.count(state="done") == 2)
    assert (reliq.folder / "undone").read_text() == "b\na\n"
    assert reliq.store.count("q") == 0


def test_atomic_waits_for_compensations_that_a_worker_claimed_first(reliq):
    reliq.store.enqueue("warm", "x")
    reliq.store.set_queue("warm", handler="true")
    reliq.start("worker")
    wait_until(lambda: reliq.store.count("warm", state="done"))
    undo = "reliq run --on-rollback -- sh -c 'sleep 0.5; echo {} >> undone'"
    reliq("atomic", "--", "sh", "-c", f"{undo.format(2)}; {undo.format(1)}; exit 9", status=9)
    assert (reliq.folder / "undone").read_text() == "1\n2\n"
