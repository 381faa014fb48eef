"""However a script comes by its locks, it is not resumed or undone on top of later work."""

import pytest

DEPLOY = """set -e
reliq step up --undo "echo undo-$1 >> log" -- sh -c "echo up-$1 >> log"
test ! -e broken-$1
reliq step switch -- sh -c "echo switch-$1 >> log"
"""
LOCKED = ("--lock", "api")
WRAPPER = ("retry", "--retries", 0, *LOCKED, "reliq")


@pytest.fixture
def reliq(reliq_on_each):
    reliq_on_each.script("deploy", DEPLOY)
    (reliq_on_each.folder / "broken-a").touch()
    return reliq_on_each


def deploy(name, *options):
    return "retry", "--retries", 0, "--name", name, *options, "./deploy", name


def mend(reliq):
    (reliq.folder / "broken-a").unlink()


def log(reliq):
    return (reliq.folder / "log").read_text().split()


@pytest.mark.parametrize("around", [(), WRAPPER])
def test_a_wrapper_that_holds_the_lock_lifts_no_refusal(reliq, around):
    reliq(*around, *deploy("a", *LOCKED), status=1)
    reliq(*around, *deploy("b", *LOCKED))
    mend(reliq)
    for words in deploy("a", *LOCKED), ("cancel", "--undo", "a"):
        assert "has started under lock 'api' since" in reliq(*WRAPPER, *words, status=4).err
    assert log(reliq) == ["up-a", "up-b", "switch-b"]
    reliq(*WRAPPER, *deploy("a", *LOCKED, "--out-of-order"))
    assert log(reliq)[3:] == ["switch-a"]


@pytest.mark.parametrize("first", [(), WRAPPER])
def test_its_own_wrappers_are_no_later_work(reliq, first):
    for around in first, WRAPPER, WRAPPER:
        reliq(*around, *deploy("a", *LOCKED), status=1)
    mend(reliq)
    reliq(*WRAPPER, *deploy("a", *LOCKED))
    reliq("cancel", "--undo", "a")
    assert log(reliq) == ["up-a", "switch-a", "undo-a"]


@pytest.mark.parametrize("options", [(), (*LOCKED, "--lock-slots", 2), ("--lock", "other")])
def test_a_call_without_the_lock_leaves_it_a_script_of_that_lock(reliq, options):
    reliq(*deploy("a", *LOCKED), status=1)
    reliq(*deploy("a", *options), status=1)
    reliq(*deploy("b", *LOCKED))
    mend(reliq)
    reliq(*deploy("a", *options), status=4)
    reliq("cancel", "--undo", "a", status=4)
    assert log(reliq) == ["up-a", "up-b", "switch-b"]
    reliq(*deploy("a", *options, "--fresh"))


@pytest.mark.parametrize("name", [(), ("--name", "both")])
def test_automatic_undos_heed_a_second_lock(reliq, name):
    later = "env -i PATH=$PATH RELIQ_DB=$RELIQ_DB reliq retry --lock api ./deploy b"
    reliq.script("both", f"reliq lock api -- ./deploy a; {later}; exit 3")
    reliq("retry", "--retries", 0, "--undo-on-death", "--lock", "db", *name, "./both", status=3)
    assert log(reliq) == ["up-a", "up-b", "switch-b"]
    assert [each.fault for each in reliq.store.list("default")] == ["lock:out-of-order"]
    assert reliq.json("status")["locks"] == []


def test_undos_that_wait_for_a_worker_heed_a_second_lock(reliq):
    call = ("run", "--retries", 0, "--undo-on-death", "--lock", "db")
    reliq(*call, "reliq", "lock", "api", "--", "./deploy", "a", status=None)
    reliq(*deploy("b", *LOCKED))
    reliq("worker", "--drain")
    assert log(reliq) == ["up-a", "up-b", "switch-b"]
    assert reliq.store.get(2).fault == "lock:out-of-order"
    assert reliq.json("status")["locks"] == []


def test_out_of_order_on_a_wrapper_holds_for_the_script_inside_it(reliq):
    reliq.script("outer", "reliq retry --retries 0 --name c --lock api ./deploy c")
    (reliq.folder / "broken-c").touch()
    outer = ("retry", "--retries", 0, "--name", "script", *LOCKED)
    reliq(*outer, "./outer", status=1)
    reliq(*deploy("d", *LOCKED))
    (reliq.folder / "broken-c").unlink()
    reliq(*outer, "./outer", status=4)
    reliq(*outer, "--out-of-order", "./outer")
    assert log(reliq)[-1] == "switch-c"


def test_a_run_inside_one_wrapper_can_be_undone_inside_the_next(reliq):
    reliq(*WRAPPER, "run", "--retries", 0, *LOCKED, "./deploy", "a", status=1)
    reliq(*WRAPPER, "cancel", "--undo", 2)
    assert log(reliq) == ["up-a", "undo-a"]
