"""What the workers under test run."""

import os
import time


def nothing(message):
    pass


def report_start(message):
    with open(os.environ["BENCH_STARTS"], "a") as starts:
        print(time.monotonic(), file=starts)


async def sleep_a_second(message):
    import asyncio

    await asyncio.sleep(1)


def fail(message):
    raise LookupError(f"no customer {message.id}")
