"""What `doctor` checks of what messages wait for."""

from reliq_store.queue.invariants import AWAITS_PARENTS, MESSAGES, ORPHANED

INVARIANTS = {
    "a message waits for parents, but has none to wait for": f"""{MESSAGES} {AWAITS_PARENTS}
        AND NOT EXISTS (SELECT 1 FROM reliq_waits
                        WHERE message_id = message.id AND step = 0 AND state = 'open')""",
    "a message has not learnt that its parent finished": """SELECT message_id FROM reliq_waits
        JOIN reliq_messages AS parent ON parent.id = parent_id
        WHERE reliq_waits.state = 'open' AND finished_at IS NOT NULL
        AND parent_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind = 'children')""",
    "a wait has lost its message": f"""SELECT DISTINCT message_id FROM reliq_waits
        WHERE {ORPHANED.format("message_id")}
        AND message_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind <> 'children')""",
}
