"""pgqueuer's side of postgres.py, for an environment that has pgqueuer, asyncpg and uvloop."""

import sys
import time

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode


async def enqueue(queries, count, batch):
    if not await queries.has_table("pgqueuer"):
        await queries.install()
    started = time.perf_counter(), time.process_time()
    for _ in range(count // batch):
        await queries.enqueue(["bench"] * batch, [b"x" * 100] * batch, [0] * batch)
    print(time.perf_counter() - started[0], time.process_time() - started[1])


async def drain(queries, count, batch):
    manager = QueueManager(queries)
    done = 0

    @manager.entrypoint("bench")
    async def nothing(job):
        nonlocal done
        done += 1

    await manager.run(batch_size=batch, mode=QueueExecutionMode.drain)
    assert done == count, done


async def main(step, url, count, batch):
    connection = await asyncpg.connect(url)
    steps = {"enqueue": enqueue, "drain": drain}
    await steps[step](Queries(AsyncpgDriver(connection)), int(count), int(batch))
    await connection.close()


uvloop.run(main(*sys.argv[1:]))
