from reliq_store.model.times import SECOND
from reliq_store.queue import groups
from support.command import wait_until


def test_a_lock_that_blocks_a_tick_costs_no_lease(reliq_on_each, monkeypatch):
    reliq, store = reliq_on_each, reliq_on_each.store
    monkeypatch.chdir(reliq.folder)
    wait = "touch $(cat); until [ -e stop$RELIQ_ID ]; do sleep 0.02; done"
    store.set_queue("q", handler=wait, delivery="at-most-once")
    store.enqueue("q", "grouped", group="g")
    store.enqueue("q", "healthy")
    worker = reliq.start("worker", "--drain", "-j", 2, "--lease", "2s")
    wait_until(lambda: all((reliq.folder / name).exists() for name in ("grouped", "healthy")))

    def hold_the_group(change):
        groups.take_places(change, [groups.group_id("q", "g")])
        (reliq.folder / "stop1").touch()
        wait_until(lambda: change.sql.now() > change.now + 3 * SECOND)

    store._database.write(hold_the_group)
    store.receive("elsewhere")
    (reliq.folder / "stop2").touch()
    assert worker.wait() == 0
    assert store.count(state="done") == 2
