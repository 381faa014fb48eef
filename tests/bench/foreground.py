"""`retry` and `map`, beside what they replace."""

import shutil
import subprocess
import time
from contextlib import suppress
from functools import partial

import psutil

from bench.measuring import (
    QUEUE,
    TEXT,
    Result,
    milliseconds,
    output_of,
    rates,
    reliq,
    require,
    seconds_of,
    verdict,
)

MOST_BEHIND_ENQUEUE = 1.5
MOST_MEGABYTES = 100
MOST_GROWTH = 1.2


def retry(run):
    path = run.new_path()

    def timed(*arguments):
        return lambda: seconds_of(lambda: output_of(reliq(path, *arguments)))

    contenders = {"retry": timed("retry", "--", "true"), "enqueue": timed("enqueue", QUEUE, TEXT)}
    ours, enqueue = run.in_turn(contenders, 30).values()
    yield Result(
        "`reliq retry -- true`, whole process",
        milliseconds(ours),
        f"`reliq enqueue`: {milliseconds(enqueue)}",
        f"{ours / enqueue:.2f} as long",
        f"at most {MOST_BEHIND_ENQUEUE}",
        verdict(ours <= MOST_BEHIND_ENQUEUE * enqueue),
    )


def map_rate(run):
    count, true = run.scaled(3000), shutil.which("true")
    items = "".join(f"{n}\n" for n in range(count))

    def rate(argv):
        return count / seconds_of(lambda: output_of(argv, input=items))

    def mapping(*options):
        return rate(reliq(run.new_path(), "--quiet", "map", "-j", "2", *options, "--", true))

    xargs, parallel = "`xargs -P2 -n1`", "GNU parallel with `--joblog`"
    contenders = {
        "plain": mapping,
        "named": partial(mapping, "--name", "bench"),
        xargs: partial(rate, ["xargs", "-P2", "-n1", true]),
    }
    if shutil.which("parallel") and "GNU" in output_of(["parallel", "--version"]):
        log = run.folder / "joblog"
        contenders[parallel] = partial(rate, ["parallel", "-j2", "--joblog", log, true])
    found = run.in_turn(contenders, 3)
    for peer, least in (xargs, 0.5), (parallel, 3):
        if peer in found:
            work = f"`map -j 2 -- /bin/true`, {count:,} items"
            yield rates(work, found["plain"], peer, found[peer], least)
            yield rates("The same, with `--name`", found["named"], peer, found[peer])


def map_memory(run):
    count, size = run.scaled(1_000_000), run.scaled(1_000_000_000)
    loads = {
        f"`map` of {count:,} items": (f"seq {count}", ["echo"], "-l", count),
        f"`map` of a command that prints {size / 1e9:g} GB": (
            f"echo {size}",
            ["head", "-c", "{}", "/dev/zero"],
            "-c",
            size,
        ),
    }
    for work, (source, command, unit, expected) in loads.items():
        argv = reliq(run.new_path(), "map", "-j", "2", "--", *command)
        script = f'{source} | "$@" | wc {unit}'
        with subprocess.Popen(["sh", "-c", script, "_", *argv], stdout=subprocess.PIPE) as pipeline:
            memory = _megabytes_until_exit(pipeline)
            require("printed", int(pipeline.stdout.read()), expected)
        peak, early = max(memory), max(memory[: len(memory) // 2 + 1])
        yield Result(
            f"{work}, all its processes",
            f"{peak:.0f} MB",
            f"its first half: {early:.0f} MB",
            f"{peak / early:.2f}",
            f"under {MOST_MEGABYTES} MB, and flat",
            verdict(peak < MOST_MEGABYTES and peak <= MOST_GROWTH * early),
        )


def _megabytes_until_exit(pipeline):
    """By proportional set size, as a command that is just starting shares its parent's pages."""
    samples = []
    while pipeline.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(pipeline.pid).children(recursive=True)
            sizes = [each.memory_full_info() for each in family]
            samples.append(sum(getattr(size, "pss", size.rss) for size in sizes) / 1e6)
        time.sleep(0.1)
    return samples
