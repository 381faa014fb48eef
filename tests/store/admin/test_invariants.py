import pytest

from reliq_store.admin.doctor import checks as doctor
from reliq_store.admin.doctor import invariants
from reliq_store.model.states import WAITS_FOR_LOCK, WAITS_FOR_PARENTS

MESSAGE = "UPDATE reliq_messages SET "
TICKET = """INSERT INTO reliq_locks (name, place, slot, since, holder, state, slots, owner, label,
            within, actor) VALUES ('db', {0}, {0}, {0}, 99, 'held', 1, '', '', '', '')"""
# Ids: 1 done, 2 dead, 3 running, 4 held, 5 staged, 6 and 7 a group, 8 and 9 keyed.
PLANTED = {
    "none to wait for": MESSAGE
    + f"state = 'scheduled', reason = '{WAITS_FOR_PARENTS}' WHERE id = 8",
    "has not learnt": "INSERT INTO reliq_waits VALUES (8, 0, 1, 1, 'open', NULL, NULL)",
    "a wait has lost": "INSERT INTO reliq_waits VALUES (99, 0, 1, 1, 'met', NULL, NULL)",
    "a step has lost": "INSERT INTO reliq_scripts (message_id, seed) VALUES (99, 1)",
    "a call has lost": "INSERT INTO reliq_calls VALUES (1, 'work', NULL, 0, 0, 0)",
    "was cut short": "INSERT INTO reliq_scripts VALUES (2, 1, NULL, 5, 'q', NULL, NULL, NULL)",
    "more holders than slots": f"{TICKET.format(1)}; {TICKET.format(2)}",
    "a lock has lost": TICKET.format(1),
    "not in its line": MESSAGE + f"state = 'scheduled', reason = '{WAITS_FOR_LOCK}' WHERE id = 8",
    "has no caller": "UPDATE reliq_messages SET route = '!' WHERE key = 'a'",
    "unknown state": MESSAGE + "state = 'lost' WHERE id = 8",
    "no body": "UPDATE reliq_messages SET body = NULL WHERE id = 8",
    "wrong size": MESSAGE + "size = 99 WHERE id = 8",
    "in no queue": "DELETE FROM reliq_queues WHERE name = 'work'",
    "not marked": MESSAGE + "command = '{}' WHERE id = 8",
    "message's state disagrees": MESSAGE + "finished_at = NULL WHERE id = 1",
    "no due time": MESSAGE + "due_at = NULL WHERE id = 3",
    "without an attempt": MESSAGE + "token = NULL WHERE id = 3",
    "no fault": MESSAGE + "fault = NULL WHERE id = 2",
    "outside an open transaction": MESSAGE + "tx_id = 99 WHERE id = 5",
    "count of attempts": "DELETE FROM reliq_attempts WHERE message_id = 2",
    "policy service": MESSAGE + "policy_request = 'open' WHERE id = 8",
    "place in its group": MESSAGE + "blocked = 1 WHERE id = 8",
    "head is blocked": MESSAGE + "blocked = 1 WHERE id = 6",
    "one place": MESSAGE + "place = 1 WHERE id = 7",
    "one key": "DROP INDEX reliq_live_keys;" + MESSAGE + "key = 'a' WHERE id = 9",
    "one ack id": MESSAGE + "ack_id = 'x' WHERE id > 7",
    "body has lost": "INSERT INTO reliq_bodies VALUES (99, '')",
    "history has lost": "DELETE FROM reliq_messages WHERE id = 2",
    "old body": "INSERT INTO reliq_old_bodies VALUES (99, 1, 0, 0, 'a', '')",
    "a saved file": "INSERT INTO reliq_saved_files VALUES (99, 0, 'a', '/a')",
    "a job's runs": "INSERT INTO reliq_runs (job, number, at, outcome, attempts, failures, "
    "is_unusual) VALUES ('lost', 1, 0, 'failed', 0, 0, 0)",
    "transaction's state": "UPDATE reliq_transactions SET state = 'committed'",
    "lost operations": "DELETE FROM reliq_operations WHERE position = 1",
    "staged or holds": MESSAGE + "state = 'ready' WHERE id = 5",
    "session": "INSERT INTO reliq_sessions VALUES ('s', 99, 0)",
    "lost its holder": "UPDATE reliq_transactions SET holder = 1",
    "task's lock": "UPDATE reliq_tasks SET holder = 1",
    "lost its text": "UPDATE reliq_operations SET kind = 'sql'",
    "bad range": "UPDATE reliq_journal SET last_id = 5000 WHERE first_id = 1",
    "settings": "UPDATE reliq_queues SET settings = '{' WHERE name = 'work'",
}


class Undo(Exception):
    pass


@pytest.fixture
def varied(store):
    store.enqueue_many("work", ["done", "dead", "running", "held"])
    done, dead, _ = store.receive("work", limit=3)
    store.ack(done)
    store.nack(dead, dead=True)
    tx = store.transaction()
    tx.receive("work")
    tx.enqueue("work", "staged")
    store.enqueue_many("work", ["head", "behind"], group="g")
    store.enqueue("work", "é", key="a")
    store.enqueue("work", b"\xff\0", key="b")
    store.once("task", lambda _: None)


@pytest.mark.usefixtures("varied")
def test_every_invariant_holds_and_notices_its_breach(database):
    def breaches_after(change, script):
        for statement in script.split(";"):
            change.sql.run(statement)
        raise Undo(invariants.breaches(change))

    noticed = set()
    for words, script in PLANTED.items():
        with pytest.raises(Undo) as undone:
            database.write(breaches_after, script)
        rules = {breach.rule for breach in undone.value.args[0] if words in breach.rule}
        assert rules, words
        noticed |= rules
    assert noticed >= invariants.INVARIANTS.keys()
    assert database.read(invariants.breaches) == []


@pytest.mark.usefixtures("varied")
def test_doctor_reports_breaches_and_missing_parts(database, location):
    def damage():
        return [f.summary for f in doctor.examine(location) if f.level == "damage"]

    assert damage() == []
    database.write(
        lambda change: change.sql.run("UPDATE reliq_messages SET body = NULL WHERE id > 1")
    )
    assert damage() == ["a message has no body, or one of the wrong size: 2, 3, 4, 5, 6 and 3 more"]
    database.write(lambda change: change.sql.run("DROP INDEX reliq_timers"))
    assert damage() == ["it lacks reliq_timers"]
