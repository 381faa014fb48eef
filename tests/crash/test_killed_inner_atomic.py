"""An outer transaction never commits half of an inner `atomic`."""

INNER = "reliq atomic -- sh -c 'reliq enqueue q half; {}'"


def test_a_killed_one_rolls_the_outer_one_back(reliq_on_each):
    reliq = reliq_on_each
    reliq.script("inner", "reliq enqueue q half; kill -KILL $(cat pid); exec sleep 600")
    reliq.script("outer", "sh -c 'echo $$ > pid; exec reliq atomic -- ./inner' || true")
    assert "nested atomic was killed" in reliq("atomic", "--", "./outer", status=5).err
    assert reliq.store.count() == 0


def test_a_commit_from_inside_it_still_goes_through(reliq):
    reliq.shell(f"export RELIQ_TX=$(reliq begin); {INNER.format('reliq commit')}")
    assert reliq.store.count(state="ready") == 1
