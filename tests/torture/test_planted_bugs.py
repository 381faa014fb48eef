"""The checker is worth only what it catches.

A bug is planted in the code, by planted/sitecustomize.py, or in the store, as a trigger. A trigger
depends only on the schema, which changes less than the code does.
"""

import shutil
from pathlib import Path

import pytest

from reliq_store import Store
from support.disk import small_disk
from torture import scenes
from torture.spawner import Spawner
from torture.stores import Sqlite
from torture.trial import Trial

SURROUNDINGS = "a command gets its caller's variables and input"
RESULTS = "a file of results is whole, and stays"
ANSWERS = "a question takes one answer, and keeps it"
HISTORY = "history has each run once, as it ended"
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
        scenes.a_worker_is_terminated,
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
    "a_later_attempt_gets_no_input": (scenes.fed("run"), SURROUNDINGS),
    "a_pipe_is_not_given_again": (scenes.fed("retry"), SURROUNDINGS),
    "files_in_use_are_deleted": (scenes.fed("later"), SURROUNDINGS),
    "variables_are_stored": (
        scenes.fed("later"),
        "saved variables and input stay out of the store",
    ),
    "a_folder_of_variables_is_never_synced": (
        scenes.power_fails_after(scenes.fed("later")),
        SURROUNDINGS,
    ),
    "variables_are_never_synced": (scenes.power_fails_after(scenes.fed("later")), SURROUNDINGS),
    "a_rename_is_never_synced": (scenes.power_fails_after_results, RESULTS),
    "a_draft_is_never_synced": (scenes.power_fails_after_results, RESULTS),
    "a_map_prints_before_its_commit": (
        scenes.power_fails_between_maps("map1", "last"),
        "a named map runs only what is left",
    ),
    "a_map_puts_its_commit_off": (
        scenes.power_fails_between_maps("map1", "last", size=10),
        "a killed map repeats only its last moment",
    ),
    "an_answered_question_takes_another": (scenes.two_answers, ANSWERS),
    "notices_are_posted_twice": (scenes.an_alert("giving up"), "a cause posts one notice"),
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
        moves_the_cursor(+86400),
        scenes.a_few_ticks,
        "a tick is enqueued exactly once",
    ),
    "an outbox row outlasts its collection": (
        """AFTER DELETE ON reliq_outbox WHEN OLD.id = 1
           BEGIN INSERT INTO reliq_outbox (queue, body) VALUES (OLD.queue, OLD.body); END""",
        scenes.an_outbox_commit,
        "an outbox row becomes one message",
    ),
    "a rejection is an approval": (
        after_update("steps", "1", "question = replace(question, 'rejected', 'approved')"),
        scenes.a_rejection,
        ANSWERS,
    ),
    "a question forgets who started its run": (
        after_update("steps", "1", "question = json_set(question, '$.starter', 'nobody')"),
        scenes.an_approval_by_the_starter,
        "nobody approves their own run",
    ),
    "a death waits for a digest that never comes": (
        """AFTER INSERT ON reliq_messages WHEN NEW.queue LIKE 'notice%' BEGIN
           INSERT INTO reliq_digests (queue, url, due_at)
           VALUES (NEW.queue, json_extract(NEW.options, '$.notify[0]'), 1 << 62); END""",
        scenes.an_alert("death"),
        "a cause posts one notice",
    ),
    "a digest loses its deaths": (
        "AFTER UPDATE ON reliq_digests BEGIN UPDATE reliq_digests SET deaths = NULL; END",
        scenes.an_alert("deaths"),
        "each death is told once",
    ),
    "the first death is also in the digest": (
        """AFTER INSERT ON reliq_digests
           BEGIN UPDATE reliq_digests SET deaths = '{"count": 1}'; END""",
        scenes.an_alert("deaths"),
        "each death is told once",
    ),
    "a new schedule seems to have told of a failure": (
        after_update("schedules", "1", "alerted = 'failed', alerted_at = 1 << 52, is_failing = 1"),
        scenes.an_alert("schedule"),
        "a cause posts one notice",
    ),
    "a notice that is refused counts as sent": (
        ANY_ENDING_IS_A_SUCCESS,
        scenes.an_alert("giving up", "fail"),
        "a notice arrives, and again only after a failure",
    ),
    "a run is left out of history": (
        "BEFORE INSERT ON reliq_runs BEGIN SELECT RAISE(IGNORE); END",
        scenes.labelled("later", "fine"),
        HISTORY,
    ),
    "a run is in history twice": (
        """AFTER INSERT ON reliq_runs BEGIN
           INSERT INTO reliq_runs (job, number, at, outcome, attempts, failures, is_unusual)
           VALUES (NEW.job, NEW.number - 1, NEW.at, NEW.outcome, NEW.attempts, 0, 0); END""",
        scenes.labelled("retry", "fine"),
        HISTORY,
    ),
    "history takes a failure for a success": (
        "AFTER INSERT ON reliq_runs BEGIN UPDATE reliq_runs SET outcome = 'succeeded'; END",
        scenes.labelled("retry", "doomed"),
        HISTORY,
    ),
}
IN_A_MIGRATION = {
    "a_migration_commits_halfway": (scenes.an_old_message_waits, "a migration is all or nothing"),
    "a_migration_is_never_synced": (scenes.an_old_message_waits, "a migration is all or nothing"),
    "a_migration_drops_steps": (
        scenes.an_old_script_was_killed,
        "a migration keeps all work as it was",
    ),
    "a_migration_drops_names": (scenes.an_old_retry_is_done, "a named retry succeeds once"),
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
    "a map's shared commit": (
        "map",
        scenes.power_fails_between_maps("map1", "fine"),
        "a named map runs only what is left",
    ),
    "an at-most-once item's claim": (
        "map",
        scenes.power_fails_between_maps("mapmost1", "hang", "--delivery", "at-most-once"),
        "an at-most-once item never starts twice",
    ),
    "an answer": ("reject", scenes.power_fails_after(scenes.a_rejection), ANSWERS),
}
SPARED = {write: scene for write, (_, scene, _) in POWER_LOSSES.items()} | {
    "what a repeated write found done": scenes.power_fails_after_a_killed_write_was_repeated,
    "saved variables": scenes.power_fails_after(scenes.fed("later")),
    "results": scenes.power_fails_after_results,
    "what a killed map printed": scenes.power_fails_between_maps("map1", "last"),
}


@pytest.fixture
def planted():
    """The variables that plant a bug in the code."""
    return {}


@pytest.fixture
def plant(planted):
    folder = str(Path(__file__).with_name("planted"))
    return lambda bug, verb="": planted.update(
        PYTHONPATH=folder, PLANTED_BUG=bug, PLANTED_VERB=verb
    )


@pytest.fixture(scope="session")
def spawner(tmp_path_factory, shim_library):
    """One for all, as importing reliq costs more than most scenes do."""
    folder = tmp_path_factory.mktemp("scenes")
    with small_disk(folder / "disk") as disk, Spawner(Sqlite(disk), folder, shim_library) as shared:
        yield shared


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    Store.open(path := tmp_path_factory.mktemp("empty") / "reliq.db").close()
    return path.read_bytes()


@pytest.fixture
def new_trial(spawner, planted):
    """Leases and timeouts are long, so that a busy machine can't change a scene by ending one."""
    for path in [*spawner.store.folder.iterdir(), *spawner.folder.iterdir()]:
        if path.name != "disk":
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    return lambda: Trial(spawner, 1, lease=30, env=planted)


@pytest.fixture
def breached_in(spawner, empty_store, new_trial):
    def play(scene, *triggers, exit_patience=60):
        (spawner.store.folder / "reliq.db").write_bytes(empty_store)
        with new_trial() as trial:
            trial.set_up(*(f"CREATE TRIGGER planted {trigger}" for trigger in triggers))
            scene(trial.caller("alone"), trial)
            return trial.verdict(exit_patience, asks_doctor=False)

    return play


@pytest.mark.parametrize("bug", IN_THE_CODE)
def test_the_checker_names_what_a_bug_in_the_code_breaches(plant, breached_in, bug):
    scene, guarantee = IN_THE_CODE[bug]
    plant(bug)
    patience = 1 if guarantee == "no process is left behind" else 60
    breaches = breached_in(scene, exit_patience=patience)
    if guarantee == SURROUNDINGS:  # A file that is gone also shows as the fault `config`.
        breaches.pop("a shortage is no message's fault", None)
    assert list(breaches) == [guarantee]


@pytest.mark.parametrize("bug", IN_THE_STORE)
def test_the_checker_names_what_a_bug_in_the_store_breaches(breached_in, bug):
    trigger, scene, guarantee = IN_THE_STORE[bug]
    assert list(breached_in(scene, trigger)) == [guarantee]


@pytest.mark.parametrize("bug", IN_A_MIGRATION)
def test_the_checker_names_what_a_bug_in_a_migration_breaches(plant, new_trial, release, bug):
    scene, guarantee = IN_A_MIGRATION[bug]
    plant(bug)
    with new_trial() as trial:
        growth = 3 if bug == "a_migration_commits_halfway" else 1e6  # which spares the first try
        breaches = trial.upgrade_from(release, scene, growth) or trial.verdict(asks_doctor=False)
    assert list(breaches) == [guarantee]


@pytest.mark.parametrize("write", SPARED)
def test_a_power_loss_spares_what_was_acknowledged(breached_in, write):
    assert breached_in(SPARED[write]) == {}


@pytest.mark.parametrize("write", POWER_LOSSES)
def test_a_power_loss_shows_a_missing_sync(plant, breached_in, write):
    verb, scene, guarantee = POWER_LOSSES[write]
    plant("one_verb_never_syncs", verb)
    assert guarantee in breached_in(scene)
