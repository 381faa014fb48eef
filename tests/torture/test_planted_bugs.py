"""The checker is worth only what it catches. Each scene is played with no random fault."""

from pathlib import Path

import pytest

from torture.trial import Trial


def one_message(queue, mood):
    return lambda caller, trial: caller.send(queue, [mood])


def a_commit(caller, trial):
    caller.atomic(fails=False)


def a_group_whose_head_hangs(caller, trial):
    caller.send("least-shell", ["hang", "fine"], group="g")


def a_key_used_again(caller, trial):
    caller.send("least-shell", ["fine"], key="k")
    trial.launcher("worker", "--drain")
    caller.send("least-shell", ["fine"], key="k")


def a_task_called_twice(caller, trial):
    caller.once("task1", "fine")
    caller.once("task1", "fine")


SCENES = {
    "enqueue_never_commits": (
        one_message("least-shell", "fine"),
        {"nothing acknowledged is lost"},
    ),
    "at_most_once_is_retried": (
        one_message("most-shell", "fail"),
        {"at-most-once never starts twice"},
    ),
    "rollback_runs_the_staged_sql": (
        one_message("exact-python", "fail"),
        {"exactly-once books once"},
    ),
    "only_a_groups_leader_is_signalled": (
        one_message("least-shell", "hang"),
        {"no process is left behind"},
    ),
    "commit_publishes_only_one_message": (
        a_commit,
        {"commits are all or nothing", "doctor is clean"},
    ),
    "groups_never_block": (a_group_whose_head_hangs, {"a group runs in turn"}),
    "keys_are_forgotten_on_success": (a_key_used_again, {"a key names one message"}),
    "tasks_are_never_done": (a_task_called_twice, {"a task succeeds once"}),
}


@pytest.mark.parametrize("bug", SCENES)
def test_the_checker_names_the_guarantee_that_a_bug_breaches(sqlite, tmp_path, monkeypatch, bug):
    scene, breached = SCENES[bug]
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("planted")))
    monkeypatch.setenv("PLANTED_BUG", bug)
    with Trial(sqlite, tmp_path, seed=1) as trial:
        scene(trial.caller("alone"), trial)
        assert set(trial.verdict(exit_patience=1)) == breached
