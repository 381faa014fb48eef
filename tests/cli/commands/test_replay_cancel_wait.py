from support.command import wait_until


def bury(store, queue, count=1, **options):
    ids = store.enqueue_many(queue, ["x"] * count, **options)
    for message in store.receive(queue, limit=count):
        store.nack(message, dead=True)
    return ids


def test_replay_selects_the_dead_and_names_what_it_skips(reliq, inside):
    store = reliq.store
    bury(store, "q", 3)
    bury(store, "q", delivery="at-most-once")
    store.enqueue("q", "done")
    store.ack(*store.receive("q"))
    dry = inside("replay", "--all", "--dry-run", status=4)
    assert (dry.out.split(), store.count(state="dead")) == (["1", "2", "3"], 4)
    assert inside("replay", "-q", "q", "--limit", 1, "--to", "other").out == "1\n"
    assert store.get(1).queue == "other"
    inside("replay", 2, 99, status=3)
    partly = inside("replay", 2, 4, 5, "--quiet", status=4)
    assert partly.out == "2\n"
    assert [line.split()[2] for line in partly.err.splitlines()] == ["4", "5"]
    assert inside("replay", 4, 5, "--force").out.split() == ["4", "5"]
    assert inside("replay", "-q", "nothing").out == ""
    assert [store.get(i).state for i in range(1, 6)] == ["ready", "ready", "dead", "ready", "ready"]


def test_replay_run_works_them_now(reliq):
    store = reliq.store
    bury(store, "q", retries=0)
    store.set_queue("q", handler=f"test -e '{reliq.folder}/fixed'")
    reliq("replay", 1, "--run", status=1)
    (reliq.folder / "fixed").touch()
    assert reliq("replay", "--all", "--run").out == "1\n"
    assert (store.get(1).state, store.get(1).attempts) == ("done", 3)


def test_cancel_spares_the_dead_unless_they_are_named(reliq, inside):
    store = reliq.store
    bury(store, "q", 2)
    store.enqueue_many("q", ["done", "running", "ready"])
    store.ack(store.receive("q", limit=2)[0])
    assert inside("cancel", "--all", "--dry-run").out.split() == ["4", "5"]
    assert inside("cancel", "-q", "q").out.split() == ["4", "5"]
    assert inside("cancel", 1, 3, status=4).out == "1\n"
    assert inside("cancel", "--state", "dead").out == "2\n"
    assert store.count(state="cancelled") == 4


def test_a_reader_that_leaves_does_not_stop_a_cancel(reliq):
    reliq.store.enqueue_many("q", ["x"] * 3000)
    assert reliq.shell("reliq cancel --all | true").err == ""
    assert reliq.store.count(state="cancelled") == 3000


def test_wait_reports_how_messages_ended(reliq, inside):
    store = reliq.store
    (dead,) = bury(store, "other")
    first, second = store.enqueue_many("q", ["a", "b"])
    waiting = reliq.start("wait", first, second)
    store.ack(*store.receive("q"))
    assert "1 message unfinished" in inside("wait", "-q", "q", "--timeout", "10ms", status=75).err
    assert waiting.poll() is None
    store.ack(*store.receive("q"))
    assert (waiting.communicate(), waiting.returncode) == ((b"", b""), 0)
    assert f"message {dead} is dead" in inside("wait", first, dead, status=1).err
    inside("wait", 99, status=3)
    inside("wait", "-q", "nothing", status=3)


def test_sigterm_ends_replay_run_with_its_verdict(reliq):
    reliq("run", "--retries", 0, "--", "sh", "-c", "test -e fixed && . ./fixed", status=1)
    (reliq.folder / "fixed").write_text("touch started; until [ -e go ]; do sleep 0.02; done")
    replay = reliq.start("replay", "--all", "--run")
    wait_until((reliq.folder / "started").exists)
    replay.terminate()
    assert b"stopping" in replay.stderr.readline()
    (reliq.folder / "go").touch()
    assert replay.wait() == 0


def test_cancel_says_what_takes_the_dead_messages_that_it_left(reliq):
    reliq("retry", "--record", "--retries", 0, "sh", "-c", "echo HTTP 404 >&2; false", status=1)
    assert "--state dead takes them" in reliq("cancel", "--error", "HTTP 404").err
    assert "--state dead" not in reliq("cancel", "--error", "HTTP 500").err
    done = reliq("cancel", "--error", "HTTP 404", "--state", "dead")
    assert (done.out, done.err) == ("1\n", "")
