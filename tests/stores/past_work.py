"""The part of the sample that a worker left yesterday: schedules that fired, and scripts."""

from reliq_store.features.calls import callers, maps
from reliq_store.features.steps import checkpoints, step_rows, undos, waiting
from reliq_store.features.steps.checkpoints import Ending, Place, StepRequest
from reliq_store.features.steps.model import ScriptRow
from reliq_store.features.workers.punctual import Duties
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.queue import lingering
from reliq_store.queue.receipts import Target
from support.rig import Rig, holder_of

HOUR = 3600
CENTURY = 36000 * 86400.0


def add_past_work(store, command):
    database = store._database
    own_clock, now = database.clock, database.clock()
    rig = Rig(store)
    rig.now = now - now % (HOUR * SECOND) - 24 * HOUR * SECOND
    sleeping, undone = _sleeping_script(rig), _undone_script(rig, command)
    _maps(rig)
    _fired_schedule(rig)
    database.clock = own_clock
    # As a replay, and a cancel, leave a script that has more steps than one commit takes.
    database.write(step_rows.save, ScriptRow(sleeping, 1, forgotten_from=1000))
    rig.execute(f"UPDATE reliq_scripts SET undo_from = 1 WHERE message_id = {undone}")
    rig.execute(f"INSERT INTO reliq_chores VALUES ('steps', {sleeping}), ('undos', {undone})")
    row = lingering.Lingering(3, 7, "mail", None, 1, 4)
    database.write(lambda change: change.sql.insert("reliq_lingering", row._fields, [row]))


def _start(rig, **options):
    message_id = rig.enqueue_command("scripts", **options)
    (claim,) = rig.claim(queues=["scripts"])
    return claim, Place(Target(message_id, claim.message.token))


def _undone_script(rig, command):
    def step(place, label, ending=None, **options):
        started = checkpoints.start(rig.database, StepRequest(place, label, **options)).step
        if ending:
            rig.database.write(checkpoints.finish, place, started, ending)
        return started

    claim, place = _start(rig, retries=0)
    rig.store.enqueue("after-scripts", b"dies with it", needs=[claim.message.id])
    step(place, "copy", Ending(stdout=b"first"))
    step(place, "copy", Ending(stdout=b"second", is_cut=True))
    outer = step(place, "stage", undo=command)
    step(place.inside(outer), "upload", Ending())
    rig.database.write(checkpoints.finish, place, outer, Ending())
    step(place, "pay", Ending("failed", "exit:3", stderr=b"declined\n"), at_most_once=True)
    dead = rig.fail(claim, stdout=b"its end", stderr=b"its end", offsets=(1 << 20, 1 << 20))
    rig.database.write(undos.undo, [dead])
    return dead.id


def _sleeping_script(rig):
    claim, place = _start(rig)
    rig.database.write(waiting.begin, place, waiting.Wait(CENTURY), None)
    rig.database.write(lambda change: waiting.suspend(change, place, in_process=True))
    return claim.message.id


def _maps(rig):
    write = rig.database.write
    finished = maps.MapRequest(
        holder_of(rig.database, 3, CENTURY), ["gzip", "{}"], {"retries": 0}, "zip"
    )
    write(maps.start, finished)
    write(lambda c: maps.conclude(c, finished, listed_at=c.now, is_done=True, has_run=False))
    write(callers.end, finished.holder.token, "it is done")
    write(
        maps.start, maps.MapRequest(holder_of(rig.database, 4, CENTURY), ["echo", "{}"], {}, None)
    )


def _fired_schedule(rig):
    def fire(hours):
        rig.advance(hours * HOUR)
        return rig.claim(0, queues=["schedule/sync"], duties=Duties(END_OF_TIME, 1))

    rig.store.set_schedule(
        "sync",
        "@hourly",
        tz="UTC",
        command=["./sync"],
        env={"PATH": "/bin"},
        any_host=True,
        umask=0o27,
        timeout="1m",
        missed="all",
        spread="1m",
        late_after="5m",
        alert_to="ops",
        ping="https://example.com/ping",
    )
    rig.advance(60)
    (first,) = fire(2)
    rig.advance(1)
    rig.succeed(first)
    (second,) = fire(0)
    rig.fail(second)
    rig.store.set_schedule("sync", missed="skip", overlap="replace")
    fire(2.5)
    # As a success leaves it, until a worker has made the ping.
    rig.execute(f"UPDATE reliq_schedules SET ping_for = {first.message.id} WHERE name = 'sync'")
