"""What `doctor` checks of jobs."""

INVARIANTS = {
    "a job's runs are not those that it has counted": """SELECT job
        FROM (SELECT job, max(number) AS highest FROM reliq_runs GROUP BY job) AS counted
        WHERE highest > coalesce((SELECT last_number FROM reliq_jobs WHERE name = job), 0)""",
}
