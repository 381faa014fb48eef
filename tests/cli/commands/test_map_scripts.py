"""Items of a named `map` that are scripts: their steps and undos, from one call to the next."""

import re

import pytest

PAY = "reliq step pay --at-most-once -- sh -c 'echo paid >> ran' && test -e ok"
MAKE = 'v=$(cat a); reliq step make --undo "rm vm-$v" -- touch vm-$v; echo $RELIQ_UID >> ran'
COPY = 'reliq step copy -- cp "$@" out && test -e ok'


def write(reliq, **files):
    for name, text in files.items():
        (reliq.folder / name).write_text(text)


def ran(reliq):
    return (reliq.folder / "ran").read_text().split()


def made(reliq):
    return sorted(path.name for path in reliq.folder.glob("vm-*"))


def map_(reliq, *options, items=("a",), status=0):
    return reliq("map", "--name", "m", *options, "./item", ":::", *items, status=status)


@pytest.mark.parametrize("has_succeeded", [False, True])
@pytest.mark.parametrize(("pattern", "way_on"), [("{}", ("--redo", "a")), ("a", ("--fresh",))])
def test_other_input_starts_no_at_most_once_step_again(
    reliq_on_each, pattern, way_on, has_succeeded
):
    reliq = reliq_on_each
    reliq.script("item", PAY)
    write(reliq, a="1", **({"ok": ""} if has_succeeded else {}))
    map_(reliq, "--input", pattern, status=int(not has_succeeded))
    write(reliq, a="2", ok="")
    for _ in range(2):
        refusal = map_(reliq, "--input", pattern, status=4).err
        assert "'pay'" in refusal
        assert way_on[0] in refusal
        assert "--assume-same" not in refusal
    assert ran(reliq) == ["paid"]
    map_(reliq, "--input", pattern, *way_on)
    assert ran(reliq) == ["paid"] * 2


def test_an_edited_row_is_not_paid_twice(reliq):
    reliq.script("item", PAY)
    call = ("map", "--name", "m", "--each", "csv", "--key-field", "id", "-a", "rows", "./item")
    write(reliq, rows="id,name\n1,Ann\n", ok="")
    reliq(*call)
    write(reliq, rows="id,name\n1,Anne\n2,Bo\n")
    assert "has started its at-most-once step 'pay'" in reliq(*call, status=4).err
    assert ran(reliq) == ["paid"] * 2


@pytest.mark.parametrize("pattern", ["{}", "a"])
def test_a_failed_item_keeps_its_undo_when_it_gets_other_input(reliq_on_each, pattern):
    reliq = reliq_on_each
    reliq.script("item", f"{MAKE}; false")
    write(reliq, a="1")
    map_(reliq, "--input", pattern, status=1)
    write(reliq, a="2")
    assert "runs again, as its input 'a'" in map_(reliq, "--input", pattern, status=1).err
    assert "runs again, as" not in map_(reliq, "--input", pattern, status=1).err
    assert made(reliq) == ["vm-1", "vm-2"]
    first, second, third = ran(reliq)
    assert first != second == third
    reliq("cancel", "--undo", "-q", "map/m", "--state", "dead")
    assert made(reliq) == []
    reliq("doctor")


@pytest.mark.parametrize("options", [(), ("--fresh",), ("--redo", "a")])
def test_no_item_runs_ahead_of_its_undos(reliq_on_each, options):
    reliq = reliq_on_each
    reliq.script("item", f"{MAKE}; test -e ok")
    write(reliq, a="1")
    map_(reliq, "--undo-on-death", status=1)
    write(reliq, ok="")
    refusal = map_(reliq, "--undo-on-death", *options, status=4).err
    assert len(ran(reliq)) == 1
    reliq(*re.search("reliq (worker .*) runs them", refusal)[1].split())
    assert made(reliq) == []
    map_(reliq, "--undo-on-death", *options)
    reliq("worker", "--drain")
    assert made(reliq) == ["vm-1"]


@pytest.mark.parametrize(
    ("options", "copied"), [((), "old"), (("--input", "{}"), "new"), (("--redo", "b"), "new")]
)
def test_the_steps_of_a_batch_stand_until_any_of_its_items_is_forgotten(reliq, options, copied):
    reliq.script("item", COPY)
    (reliq.folder / "out").mkdir()
    write(reliq, a="", b="old")
    map_(reliq, "-n", 2, *options, items="ab", status=1)
    write(reliq, b="new", ok="")
    map_(reliq, "-n", 2, *options, items="ab")
    assert (reliq.folder / "out/b").read_text() == copied


def test_a_step_in_a_batch_has_no_undo(reliq):
    reliq.script("item", "reliq step make --undo true -- touch vm-1")
    assert "would leave some as done" in map_(reliq, "-n", 2, items="ab", status=1).err
    assert made(reliq) == []


def test_the_items_of_a_step_can_undo_their_own_steps(reliq):
    reliq.script("item", f"{MAKE}; false")
    write(reliq, a="1")
    reliq.script("job", "reliq map --step m --undo-on-death ./item ::: a")
    reliq("retry", "--name", "job", "--retries", 0, "./job", status=1)
    assert made(reliq) == ["vm-1"]
    reliq("worker", "--drain")
    assert made(reliq) == []


def test_output_that_was_cut_starts_no_at_most_once_step_again(reliq):
    reliq.script("item", f"{PAY}; head -c 17000000 /dev/zero")
    map_(reliq)
    assert "--redo GLOB" in map_(reliq, status=1).err
    assert ran(reliq) == ["paid"]


@pytest.mark.parametrize("call", [("map", "./item", ":::", "a"), ("retry", "./item")])
def test_neither_prune_nor_expiry_lets_a_name_run_ahead_of_its_undos(reliq_on_each, call):
    reliq = reliq_on_each
    reliq.script("item", "reliq step make --undo 'test -e ok' -- true")
    call = (call[0], "--name", "m", "--keep", "1h", *call[1:])
    reliq(*call)
    reliq("cancel", "--undo", 1, status=1)
    assert "until its undos end" in reliq("prune", "--all", status=4).err
    long_ago = "UPDATE reliq_messages SET finished_at = 1, created_at = 1 WHERE id = 1"
    reliq.store._database.write(lambda change: change.sql.run(long_ago))
    reliq("worker", "--drain")
    assert "undos" in reliq(*call, status=4).err
    write(reliq, ok="")
    reliq("replay", 2, "--run")
    reliq("prune", "--all")
    assert reliq.store.count() == 0
