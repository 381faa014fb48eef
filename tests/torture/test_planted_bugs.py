"""The checker is worth only what it catches.

A bug is planted in the code, by planted/sitecustomize.py, or in the store, as a trigger. A trigger
depends only on the schema, which changes less than the code does.
"""

from pathlib import Path

import pytest

from torture import scenes
from torture.trial import Trial

IN_THE_CODE = {
    "enqueue_never_commits": (
        scenes.one_message("least-shell", "fine"),
        "nothing acknowledged is lost",
    ),
    "at_most_once_is_retried": (
        scenes.one_message("most-shell", "fail"),
        "at-most-once never starts twice",
    ),
    "a_plain_failure_is_a_success": (
        scenes.one_message("least-shell", "fail"),
        "at-least-once finishes",
    ),
    "rollback_runs_the_staged_sql": (
        scenes.one_message("exact-python", "fail"),
        "exactly-once books once",
    ),
    "only_a_groups_leader_is_signalled": (
        scenes.one_message("least-shell", "hang"),
        "no process is left behind",
    ),
    "commit_publishes_only_one_message": (scenes.a_commit, "commits are all or nothing"),
    "groups_never_block": (scenes.a_group_whose_head_hangs, "a group runs in turn"),
    "keys_are_forgotten_on_success": (scenes.a_key_used_again, "a key names one message"),
    "tasks_are_never_done": (scenes.a_task_called_twice, "a task succeeds once"),
    "commands_outlive_their_guardian": (scenes.a_guardian_is_killed, "no process is left behind"),
    "a_live_holder_seems_gone": (
        scenes.a_lock_that_is_held,
        "a lock never has more holders than slots",
    ),
    "a_shortage_is_a_failure": (scenes.no_process_can_start, "a shortage is no message's fault"),
}


def after_update(table, condition, assignments):
    return f"""AFTER UPDATE ON reliq_{table} WHEN {condition}
               BEGIN UPDATE reliq_{table} SET {assignments} WHERE rowid = NEW.rowid; END"""


def moves_the_cursor(by):
    first = "OLD.last_tick_at IS NULL AND NEW.last_tick_at IS NOT NULL"
    return after_update("schedules", first, f"next_tick_at = next_tick_at + {by}000000")


ANY_ENDING_IS_A_SUCCESS = after_update(
    "messages",
    "OLD.state = 'running' AND NEW.state IN ('ready', 'scheduled')",
    "state = 'done', finished_at = created_at",
)
NAMES_ARE_FORGOTTEN = after_update("messages", "NEW.state = 'done'", "name = NULL")
IN_THE_STORE = {
    "a session's SQL is dropped": (
        """AFTER INSERT ON reliq_operations WHEN NEW.statement IS NOT NULL
           BEGIN UPDATE reliq_operations SET statement = statement || ' EXCEPT SELECT ?1'
                 WHERE rowid = NEW.rowid; END""",
        scenes.a_session,
        "commits are all or nothing",
    ),
    "a failed URL call is a success": (
        ANY_ENDING_IS_A_SUCCESS,
        scenes.one_message("least-url", "fail"),
        "at-least-once finishes",
    ),
    "a stream's failure is a success": (
        ANY_ENDING_IS_A_SUCCESS,
        scenes.one_message("least-stream", "fail"),
        "at-least-once finishes",
    ),
    "an attempt that SIGTERM stops is a success": (
        ANY_ENDING_IS_A_SUCCESS,
        scenes.a_worker_is_terminated,
        "at-least-once finishes",
    ),
    "a failed script is a success": (
        ANY_ENDING_IS_A_SUCCESS,
        scenes.one_script("plain", "fail"),
        "a script finishes",
    ),
    "an attempt that ran is not counted": (
        after_update("messages", "NEW.state = 'done'", "attempts = 1"),
        scenes.one_message("least-shell", "fail"),
        "every run is a counted attempt",
    ),
    "a cancel is forgotten": (
        after_update("messages", "NEW.state = 'cancelled'", "state = 'ready', finished_at = NULL"),
        scenes.a_cancel,
        "a cancel or a replay holds",
    ),
    "a replay does not wait for the cancelled run": (
        "BEFORE INSERT ON reliq_lingering BEGIN SELECT RAISE(IGNORE); END",
        scenes.a_replay_while_the_handler_lingers,
        "attempts never overlap",
    ),
    "a cancel frees the lock of a command that still runs": (
        "BEFORE INSERT ON reliq_lingering BEGIN SELECT RAISE(IGNORE); END",
        scenes.a_cancelled_holder_lingers,
        "a lock never has more holders than slots",
    ),
    "a step's success is forgotten": (
        after_update("steps", "NEW.state = 'done'", "state = 'failed'"),
        scenes.one_script("plain", "fail"),
        "a step that succeeded is skipped",
    ),
    "a step's output is forgotten": (
        after_update("steps", "NEW.state = 'done'", "stdout = CAST('other' AS BLOB)"),
        scenes.one_script("plain", "fail"),
        "a step that succeeded is skipped",
    ),
    "a failed step seems never to have run": (
        after_update("steps", "NEW.state = 'failed'", "runs = 0"),
        scenes.one_script("most", "fail"),
        "an at-most-once step never starts twice",
    ),
    "an undo is not stored": (
        "AFTER INSERT ON reliq_steps BEGIN UPDATE reliq_steps SET undo = NULL; END",
        scenes.an_undo,
        "a step that started is undone",
    ),
    "an await leaves its message": (
        after_update(
            "messages",
            "NEW.queue = 'answers' AND NEW.state = 'done'",
            "state = 'ready', finished_at = NULL",
        ),
        scenes.one_script("await", "fine"),
        "an await takes its message once",
    ),
    "a retry's name is forgotten": (
        NAMES_ARE_FORGOTTEN,
        scenes.a_retry_called_twice,
        "a named retry succeeds once",
    ),
    "a map's items are forgotten": (
        NAMES_ARE_FORGOTTEN,
        scenes.a_map_called_twice,
        "a named map runs only what is left",
    ),
    "a map's output is not kept": (
        "AFTER INSERT ON reliq_attempts BEGIN UPDATE reliq_attempts SET stdout = NULL; END",
        scenes.a_map_called_twice,
        "a map's output is whole",
    ),
    "one parent is enough": (
        """AFTER UPDATE ON reliq_waits WHEN NEW.state = 'met'
           BEGIN DELETE FROM reliq_waits WHERE state = 'open'; END""",
        scenes.a_child_of_two,
        "a child runs only after its parents",
    ),
    "a tick is fired twice": (
        moves_the_cursor(-1),
        scenes.a_few_ticks,
        "a tick is enqueued exactly once",
    ),
    "a tick is passed over": (
        moves_the_cursor(+1),
        scenes.a_few_ticks,
        "a tick is enqueued exactly once",
    ),
    "a schedule stops firing": (
        after_update(
            "schedules",
            "NEW.last_tick_at > OLD.last_tick_at",
            "next_tick_at = next_tick_at + 86400000000",
        ),
        scenes.a_few_ticks,
        "a tick is enqueued exactly once",
    ),
    "an outbox row outlasts its collection": (
        """AFTER DELETE ON reliq_outbox WHEN OLD.id = 1
           BEGIN INSERT INTO reliq_outbox (queue, body) VALUES (OLD.queue, OLD.body); END""",
        scenes.an_outbox_commit,
        "an outbox row becomes one message",
    ),
}
# The verb that must sync, and what is breached if it does not.
POWER_LOSSES = {
    "an enqueue": (
        "enqueue",
        scenes.power_fails_after(scenes.one_message("least-shell", "fine")),
        "nothing acknowledged is lost",
    ),
    "a commit": (
        "commit",
        scenes.power_fails_after(scenes.a_transaction),
        "commits are all or nothing",
    ),
    "a claim": ("worker", scenes.power_fails_in_an_attempt, "at-most-once never starts twice"),
    "a step's success": (
        "step",
        scenes.power_fails_in_a_script("plain", "between"),
        "a step that succeeded is skipped",
    ),
    "an at-most-once step's start": (
        "step",
        scenes.power_fails_in_a_script("most", "most"),
        "an at-most-once step never starts twice",
    ),
    "the start of a step with an undo": (
        "step",
        scenes.power_fails_in_a_script("undo", "undoable"),
        "a step that started is undone",
    ),
}


@pytest.fixture
def plant(monkeypatch):
    def plant(bug, verb=""):
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("planted")))
        monkeypatch.setenv("PLANTED_BUG", bug)
        monkeypatch.setenv("PLANTED_VERB", verb)

    return plant


@pytest.fixture
def breached_in(sqlite, tmp_path, shim_library):
    def play(scene, *triggers, exit_patience=30):
        # The lease is long, so that a busy machine can't change the scene by ending one.
        with Trial(sqlite, tmp_path, 1, shim_library, lease=30) as trial:
            for trigger in triggers:
                sqlite.rows(f"CREATE TRIGGER planted {trigger}")
            scene(trial.caller("alone"), trial)
            return trial.verdict(exit_patience, asks_doctor=False)

    return play


@pytest.mark.parametrize("bug", IN_THE_CODE)
def test_the_checker_names_what_a_bug_in_the_code_breaches(plant, breached_in, bug):
    scene, guarantee = IN_THE_CODE[bug]
    plant(bug)
    patience = 1 if guarantee == "no process is left behind" else 30
    assert list(breached_in(scene, exit_patience=patience)) == [guarantee]


@pytest.mark.parametrize("bug", IN_THE_STORE)
def test_the_checker_names_what_a_bug_in_the_store_breaches(breached_in, bug):
    trigger, scene, guarantee = IN_THE_STORE[bug]
    assert list(breached_in(scene, trigger)) == [guarantee]


@pytest.mark.parametrize("write", POWER_LOSSES)
def test_a_power_loss_spares_what_was_acknowledged(breached_in, write):
    assert breached_in(POWER_LOSSES[write][1]) == {}


def test_a_power_loss_spares_what_a_repeated_write_found_done(breached_in):
    assert breached_in(scenes.power_fails_after_a_killed_write_was_repeated) == {}


@pytest.mark.parametrize("write", POWER_LOSSES)
def test_a_power_loss_shows_a_missing_sync(plant, breached_in, write):
    verb, scene, guarantee = POWER_LOSSES[write]
    plant("one_verb_never_syncs", verb)
    assert guarantee in breached_in(scene)
