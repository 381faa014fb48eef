"""A store on a clock that only the test moves, with a worker whose turns the test takes."""

from reliq_store import Store
from reliq_store.features.schedules import admin as schedule_admin
from reliq_store.features.transactions import staging
from reliq_store.features.workers import tick as ticks
from reliq_store.features.workers.scope import Scope
from reliq_store.model import outcomes
from reliq_store.model.dates import parse_time
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import StoredCommand, new_token
from reliq_store.model.times import END_OF_TIME, SECOND, micros
from reliq_store.queue import leases, timers
from reliq_store.queue.drafts import make_draft, make_envelope
from reliq_store.queue.holders import Holder
from support.attempts import with_history

LEASE = 30
YEAR = 365 * 86400
COMMAND = StoredCommand(["true"], "/", {})


def run_schedule(store, name, at=None, force=False):
    return store._database.write(schedule_admin.run_now, name, at, force)


class Rig:
    def __init__(self, store: Store):
        self.store = store
        self.database = store._database
        self.now = parse_time("2030-01-07T12:00Z")
        self.database.clock = lambda: self.now

    def advance(self, seconds):
        """Moves the clock, and applies no timer."""
        self.now += micros(seconds)

    def elapse(self, seconds):
        self.advance(seconds)
        self.database.write(timers.sweep)

    def enqueue_command(self, queue, **options):
        envelope = make_envelope(queue, command=COMMAND, options=options)
        return self.database.write(staging.send, None, envelope, [[make_draft(b"")]]).ids[0]

    def tick(self, *, queues=(), environment=(), lease=LEASE, **request):
        """By a new worker; or with `held`, by the one that holds those."""
        holder = Holder(self.database, lease)
        for message in request.get("held", ()):
            holder.token = message.holder
        scope = Scope(holder, queues, 1, environment)
        return self.database.write(ticks.run_tick, scope, ticks.TickRequest(new_token(), **request))

    def idle_tick(self, **request):
        """One whose `idle_seconds` no worker's lease cuts short."""
        self.execute(f"UPDATE reliq_holders SET expires_at = {END_OF_TIME}")
        return self.tick(lease=YEAR, **request)

    def claim(self, slots=100, **tick):
        return [each for batch in self.tick(free_slots=slots, **tick).batches for each in batch]

    def claim_one(self):
        (claim,) = self.claim(1)
        return claim

    def end(self, claim, kind, fault=None, **details):
        """Reports as a worker does, and returns the message's record as it then is."""
        ending = (claim.message, Outcome(kind, fault, **details))
        if leases.commits_alone(ending):
            return leases.report_alone(self.database, ending).result[0][0]
        return self.tick(endings=[ending]).reported[0][0]

    def succeed(self, claim, **details):
        return self.end(claim, outcomes.SUCCEEDED, **details)

    def fail(self, claim, fault="exit:1", **details):
        return self.end(claim, outcomes.FAILED, fault, **details)

    def drain(self, queue):
        """Receives and acknowledges until nothing is ready. Returns the messages."""
        drained = []
        while messages := self.store.receive(queue, limit=1000):
            self.store.ack(*messages)
            drained += messages
        return drained

    def bodies(self, queue):
        return [message.body.decode() for message in self.drain(queue)]

    def inspect(self, message_id):
        return with_history(self.database, message_id)

    def message(self, message_id):
        return self.database.read(lambda view: view.message(message_id))

    def state(self, message_id):
        return self.message(message_id).state

    def ending(self, message_id):
        record = self.message(message_id)
        return record.state, record.fault

    def due_in(self, message_id):
        return (self.message(message_id).due_at - self.now) / SECOND

    def outcomes(self, message_id):
        return [(each.outcome, each.fault) for each in self.inspect(message_id).history]

    def rows(self, query, *parameters):
        return [tuple(r) for r in self.database.read(lambda view: view.sql.rows(query, parameters))]

    def execute(self, statement):
        """Runs SQL as the owner of the database would, outside reliq's guards."""
        self.database.write(lambda change: change.sql.run(statement))

    def journal(self, message_id):
        log = self.database.backend.log
        query = f"SELECT event, state FROM {log} WHERE first_id <= ? AND last_id >= ?"
        return self.rows(f"{query} ORDER BY id", message_id, message_id)


def holder_of(database, token=None, lease=LEASE):
    holder = Holder(database, lease)
    holder.token = token or holder.token
    return holder


def scope_of(database, token=None, queues=(), lease=LEASE):
    """That of a worker with one slot."""
    return Scope(holder_of(database, token, lease), queues, 1, ())


def check_in(database, lease=LEASE):
    """Lists this process as a worker."""
    scope = scope_of(database, lease=lease)
    database.write(lambda change: scope.holder.hold(change) and ticks.check_in(change, scope))
