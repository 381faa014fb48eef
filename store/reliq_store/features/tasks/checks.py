"""What `doctor` checks of one-time tasks."""

INVARIANTS = {
    "a task's lock disagrees with its last run": """SELECT id FROM reliq_tasks
        WHERE (holder IS NOT NULL) <> EXISTS (
            SELECT 1 FROM reliq_task_runs
            WHERE task = id AND run = runs AND outcome = 'running')""",
}
