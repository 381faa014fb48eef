"""A connection that is dropped at COMMIT leaves the client in doubt, and nothing doubled."""

import pytest

from reliq_store import OutcomeUnknown, Store, Unavailable
from reliq_store.features.workers import tick as ticks
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from support.proxy import AFTER, BEFORE, LATE
from support.rig import scope_of

pytestmark = pytest.mark.direct("the proxy stands before the server")


@pytest.fixture
def distant(store, location, proxy):
    with Store.open(proxy.url_for(location)) as opened:
        yield opened


@pytest.mark.parametrize("how", [BEFORE, AFTER])
def test_committing_again_finds_out(store, distant, proxy, outsider, how):
    outsider.execute("CREATE TABLE effects (n int)")
    tx = distant.transaction()
    tx.enqueue("q", "body")
    tx.sql("INSERT INTO effects VALUES (1)")
    proxy.drop_next(how)
    with pytest.raises(OutcomeUnknown, match=f"reliq commit {tx.id} finds out"):
        tx.commit()
    assert store.count("q", state="ready") == (how == AFTER)
    tx.commit()
    assert store.count("q", state="ready") == store.count("q") == 1
    assert outsider.execute("SELECT * FROM effects").fetchall() == [(1,)]


@pytest.mark.parametrize("how", [BEFORE, AFTER, LATE])
def test_a_workers_next_turn_settles_the_one_in_doubt(
    store, distant, proxy, threads, until_blocked, how
):
    scope = scope_of(distant._database, queues=["q"], lease=300)

    def tick(token, **request):
        request = ticks.TickRequest(token, free_slots=1, **request)
        return distant._database.write(ticks.run_tick, scope, request)

    store.set_queue("q", handler="true", reply_to="replies")
    first, second = store.enqueue_many("q", ["first", "second"])
    ((claim,),) = tick(1).batches
    endings = [(claim.message, Outcome(outcomes.SUCCEEDED))]
    proxy.drop_next(how)
    with pytest.raises(OutcomeUnknown):
        tick(2, endings=endings)
    settling = threads.submit(tick, 3, endings=endings, in_doubt=[2])
    if how == LATE:
        until_blocked()
        proxy.release.set()
    ((claim,),) = settling.result().batches
    assert (claim.message.id, claim.message.attempts) == (second, 1)
    assert (store.get(first).state, store.count("replies")) == ("done", 1)


def test_a_task_taken_by_a_lost_commit_is_freed_unrun(store, distant, proxy):
    runs = []
    proxy.drop_next(AFTER)
    with pytest.raises(OutcomeUnknown):
        distant.once("task", runs.append, lease=300)
    assert store.once("task", runs.append, wait=0)
    assert len(runs) == 1


@pytest.mark.parametrize("how", [BEFORE, AFTER])
def test_a_receive_is_in_doubt_only_if_it_took_a_message(store, distant, proxy, how):
    store.enqueue("full", "body")
    for queue, error in ("empty", Unavailable), ("full", OutcomeUnknown):
        proxy.drop_next(how)
        with pytest.raises(error):
            distant.receive(queue)
