"""Steps, waits and dependencies against a model that is written from the manual."""

from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reliq_store import Conflict
from reliq_store.admin.doctor import invariants
from reliq_store.features.steps import checkpoints, waiting
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.waiting import Wait
from reliq_store.queue.receipts import parse_receipt

FINISHED = ("done", "dead", "cancelled")
SLEEP = 100
BACK = st.integers(0, 5)
PARENTS = st.lists(st.tuples(BACK, st.booleans()), max_size=2)


@dataclass(eq=False)
class Job:
    """Its script lists steps, sleeps and awaits. Its state may say why it is scheduled."""

    script: list
    parents: dict  # each job, and whether it must succeed
    id: int = 0
    state: str = "needs"
    results: dict = field(default_factory=dict)  # by place in the script
    uids: dict = field(default_factory=dict)
    deadlines: dict = field(default_factory=dict)
    at: int = 0
    receipt: str | None = None

    @property
    def real_state(self):
        return {"needs": "scheduled", "suspended": "scheduled", "orphaned": "dead"}.get(
            self.state, self.state
        )

    def is_doomed(self):
        return any(
            must and p.real_state in ("dead", "cancelled") for p, must in self.parents.items()
        )

    def is_free(self):
        return all(parent.real_state in FINISHED for parent in self.parents)


class Machine(RuleBasedStateMachine):
    def __init__(self, rig, queue, seen):
        super().__init__()
        self.rig, self.store, self.queue, self.seen = rig, rig.store, queue, seen
        self.jobs, self.stale = [], []
        self.answers = {}  # by key, which is the id of the job that it is for
        self.now, self.numbers = 0, count()
        self.store.set_queue(queue, retries=0)

    def pick(self, back, *states):
        jobs = [job for job in self.jobs if not states or job.state in states]
        return jobs[-1 - back % len(jobs)]

    def any_is(self, state):
        return any(job.state == state for job in self.jobs)

    def settle(self):
        """Parents come before their children, so one pass is enough."""
        for job in self.jobs:
            if job.state in ("needs", "orphaned"):
                job.state = "orphaned" if job.is_doomed() else "ready" if job.is_free() else "needs"
            elif job.state == "suspended" and self.result_of_wait(job) is not None:
                job.state = "ready"

    def result_of_wait(self, job):
        if job.script[job.at] == "await":
            return self.answers.get(job.id)
        return b"" if job.deadlines[job.at] <= self.now else None

    @initialize()
    def start(self):
        self.enqueue(["step", "await", "step"], [], "no")
        self.enqueue(["sleep", "step"], [(0, True)], "no")
        self.claim()

    @rule(
        script=st.lists(st.sampled_from(["step", "step", "sleep", "await"]), max_size=3),
        parents=PARENTS,
        tx=st.sampled_from(["no", "no", "commit", "rollback"]),
    )
    def enqueue(self, script, parents, tx):
        job = Job(script, {self.pick(back): must for back, must in parents if self.jobs})
        needs = {
            name: [parent.id for parent, must in job.parents.items() if must == wanted] or None
            for name, wanted in (("needs", True), ("needs_finished", False))
        }
        sender = self.store if tx == "no" else self.store.transaction()
        job.id = sender.enqueue(self.queue, b"", **needs)
        if tx != "no":
            getattr(sender, tx)()
        self.jobs += [] if tx == "rollback" else [job]

    @precondition(lambda self: self.any_is("ready"))
    @rule()
    def claim(self):
        for message in self.store.receive(self.queue, limit=100, lease="1000d"):
            (job,) = (job for job in self.jobs if job.id == message.id)
            job.state, job.receipt, job.at = "running", message.receipt, 0

    def end_attempt(self, job, state):
        self.stale += [job.receipt] if job.state == "running" else []
        job.state = state

    @precondition(lambda self: self.any_is("running"))
    @rule(back=BACK, stumbles_at=st.integers(0, 6), crashes=st.booleans())
    def work(self, back, stumbles_at, crashes):
        job = self.pick(back, "running")
        place = Place(parse_receipt(job.receipt))
        while job.state == "running" and job.at < len(job.script):
            if job.script[job.at] == "step":
                self.step(job, place, job.at == stumbles_at, crashes)
            else:
                self.wait(job, place)
        if job.state == "running":
            self.store.ack(job.receipt)
            self.end_attempt(job, "done")

    def step(self, job, place, stumbles, crashes):
        write = self.rig.database.write
        step, stored, *_ = write(checkpoints.reach, StepRequest(place, "step"))
        assert stored == job.results.get(job.at)
        assert job.uids.setdefault(job.at, step.uid) == step.uid
        if stored is None and stumbles:
            if not crashes:
                write(checkpoints.finish, place, step, Ending("failed", "exit:1"))
            self.store.nack(job.receipt)
            return self.end_attempt(job, "dead")
        if stored is None:
            job.results[job.at] = b"%d" % next(self.numbers)
            write(checkpoints.finish, place, step, Ending(stdout=job.results[job.at]))
        job.at += 1
        return None

    def wait(self, job, place):
        is_await = job.script[job.at] == "await"
        wait = Wait(queue=f"{self.queue} answers", key=str(job.id)) if is_await else Wait(SLEEP)
        job.deadlines.setdefault(job.at, self.now + SLEEP)
        if job.at not in job.results and (result := self.result_of_wait(job)) is not None:
            job.results[job.at] = result
            self.answers.pop(job.id if is_await else None, None)
        assert self.rig.database.write(waiting.begin, place, wait, None).stdout == job.results.get(
            job.at
        )
        if job.at in job.results:
            job.at += 1
        else:
            assert self.rig.database.write(waiting.suspend, place, in_process=True)
            self.end_attempt(job, "suspended")

    @rule(back=BACK)
    def answer(self, back):
        job = self.pick(back, "suspended") if self.any_is("suspended") else self.pick(back)
        body = self.answers.setdefault(job.id, b"%d" % next(self.numbers))
        self.store.enqueue(f"{self.queue} answers", body, key=str(job.id))

    @rule()
    def elapse(self):
        self.now += SLEEP // 2
        self.rig.elapse(SLEEP // 2)

    @precondition(lambda self: self.stale)
    @rule(back=BACK)
    def step_from_a_stale_attempt(self, back):
        place = Place(parse_receipt(self.stale[-1 - back % len(self.stale)]))
        with pytest.raises(Conflict):
            self.rig.database.write(checkpoints.reach, StepRequest(place, "step"))

    @rule(back=BACK)
    def cancel(self, back):
        if (job := self.pick(back)).state != "done":
            self.store.cancel(job.id)
            self.end_attempt(job, "cancelled")

    @rule(back=BACK)
    def replay(self, back):
        job = self.pick(back)
        if job.real_state in ("dead", "cancelled") and not job.is_doomed():
            self.store.replay(job.id)
            job.state = "needs"
        else:
            with pytest.raises(Conflict):
                self.store.replay(job.id)

    @precondition(lambda self: len(self.jobs) > 1)
    @rule(back=BACK)
    def prune(self, back):
        job = self.pick(back)
        is_needed = any(
            job in c.parents and c.state not in ("done", "cancelled") for c in self.jobs
        )
        may_go = job.real_state in FINISHED and not is_needed
        assert self.store.prune(job.id, state=FINISHED).messages == may_go
        if may_go:
            self.jobs.remove(job)

    @invariant()
    def agree(self):
        self.settle()
        query = "SELECT id, state FROM reliq_messages WHERE queue = ? ORDER BY id"
        assert self.rig.rows(query, self.queue) == [(job.id, job.real_state) for job in self.jobs]
        self.seen.update(job.state for job in self.jobs)

    def teardown(self):
        unread = self.store.list(f"{self.queue} answers", state="ready")
        assert {int(message.key): message.body for message in unread} == self.answers
        assert self.rig.database.read(invariants.breaches) == []
        # Examples share a store, so none may leave a timer for the next one to trip over.
        for table in ("messages", "bodies", "attempts", "steps", "waits"):
            self.rig.execute(f"DELETE FROM reliq_{table}")


def test_scripts_and_dependencies_agree_with_the_model(rig):
    queues, seen = (f"queue {n}" for n in count()), set()
    examples = 15 if rig.database.backend.spans_hosts else 60
    run_state_machine_as_test(
        lambda: Machine(rig, next(queues), seen),
        settings=settings(max_examples=examples, stateful_step_count=40),
    )
    assert seen == {"needs", "orphaned", "suspended", "ready", "running", *FINISHED}
