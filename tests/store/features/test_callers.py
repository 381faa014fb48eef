"""A call's end, on a server where other commits move its messages meanwhile."""

import psycopg
import pytest

from reliq_store import Store
from reliq_store.features.calls import callers, maps
from reliq_store.features.schedules import admin as schedules
from support.rig import holder_of, run_schedule

FLIP = """UPDATE reliq_messages
          SET state = CASE state WHEN 'ready' THEN 'scheduled' ELSE 'ready' END
          WHERE id IN (SELECT id FROM reliq_messages WHERE finished_at IS NULL
                       FOR UPDATE SKIP LOCKED)"""


def write_while_messages_move(store, url, flips_before, monkeypatch, *operation):
    """Before each statement, what it has not locked turns from ready to scheduled, or back."""
    backend = store._database.backend
    with psycopg.connect(url, autocommit=True) as other, monkeypatch.context() as patch:

        def execute(*statement, real=backend._execute):
            other.execute(FLIP)
            return real(*statement)

        for _ in range(flips_before):
            other.execute(FLIP)
        patch.setattr(backend, "_execute", execute)
        store._database.write(*operation)


@pytest.mark.parametrize("flips", [0, 1])
def test_a_call_that_ends_misses_no_message(postgres_url, flips, monkeypatch):
    with Store.open(postgres_url) as store:
        request = maps.MapRequest(holder_of(store._database), ["echo", "{}"], {}, None)
        store._database.write(maps.start, request)
        store._database.write(maps.add, request, [b"a"])
        ending = (callers.end, request.holder.token)
        write_while_messages_move(store, postgres_url, flips, monkeypatch, *ending)
        assert store.count() == 0


@pytest.mark.parametrize("flips", [0, 1])
def test_the_queue_of_a_removed_schedule_stays_for_a_replayed_run(postgres_url, flips, monkeypatch):
    with Store.open(postgres_url) as store:
        store.set_schedule("s", "@daily", tz="UTC", command=["true"])
        run = run_schedule(store, "s")
        store._database.write(schedules.remove, "s")
        store.replay(run)
        dropping = schedules.drop_unused_queues
        write_while_messages_move(store, postgres_url, flips, monkeypatch, dropping)
        assert store._database.read(lambda view: view.find_queue("schedule/s"))
