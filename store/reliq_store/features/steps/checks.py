"""What `doctor` checks of steps."""

from reliq_store.queue.invariants import ORPHANED

INVARIANTS = {
    "a step has lost its message": f"""SELECT message_id
        FROM (SELECT message_id FROM reliq_steps
              UNION SELECT message_id FROM reliq_scripts) AS owners
        WHERE {ORPHANED.format("message_id")}
        AND message_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind <> 'children')""",
    "the undoing of a message's steps was cut short": """SELECT message_id FROM reliq_scripts
        WHERE undo_from IS NOT NULL
        AND (undo_queue IS NULL
             OR message_id NOT IN (SELECT message_id FROM reliq_chores WHERE kind = 'undos'))""",
}
