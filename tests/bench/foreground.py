"""`retry` and `map`, beside what they replace."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE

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
MOST_BATCH_SECONDS = 5
ROOT = Path(__file__).resolve().parents[2]
RELEASE = "4395a68"  # 0.2
LEAST_PIPE_RATE = 100  # MB/s
MOST_PIPE_MEGABYTES = 60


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


def beside_the_release(run):
    """Both run from compiled sources by the same Python, so that only the code differs."""
    (release := run.folder / "release").mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=PIPE, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=release, input=archive, check=True)
    true, start = shutil.which("true"), "from reliq_cli.main import main; main()"

    def timed(source, verb):
        folders = [str(source / "cli"), str(source / "store")]
        for folder in folders:
            compileall.compile_dir(folder, quiet=1)
        argv = [sys.executable, "-c", start, "--db", run.new_path(), verb, "--", true]
        call = partial(output_of, argv, env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)})
        call()  # It makes the store.
        return partial(seconds_of, call)

    for verb in ("retry", "run"):
        ours, theirs = run.in_turn({n: timed(n, verb) for n in (ROOT, release)}, 50).values()
        yield Result(
            f"`reliq {verb} /bin/true`, whole process",
            milliseconds(ours),
            f"reliq 0.2: {milliseconds(theirs)}",
            f"{ours / theirs:.2f} as long",
            "at most 1",
            verdict(ours <= theirs),
        )


def through_retry(run):
    """Input that is kept for another attempt, and output that is held and then passed on."""
    size = run.scaled(1_000_000_000)
    script = f'head -c {size} /dev/zero | "$@" | wc -c'
    argv = ["sh", "-c", script, "_", *reliq(run.new_path(), "retry", "cat")]
    env = os.environ | {f"SERVICE_{n}_TOKEN": os.urandom(16).hex() for n in range(10)}
    began_at = time.perf_counter()
    with subprocess.Popen(argv, stdout=PIPE, env=env) as pipeline:
        peak = max(_megabytes_until_exit(pipeline))
        require("printed", int(pipeline.stdout.read()), size)
    rate = size / 1e6 / (time.perf_counter() - began_at)
    yield Result(
        f"{size / 1e9:g} GB from a pipe to a pipe through `retry`, with secrets set",
        f"{rate:.0f} MB/s, in {peak:.0f} MB",
        target=f"at least {LEAST_PIPE_RATE} MB/s, in under {MOST_PIPE_MEGABYTES} MB",
        met=verdict(rate >= LEAST_PIPE_RATE and peak < MOST_PIPE_MEGABYTES),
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
    for peer, least, least_named in (xargs, 0.75, 0.5), (parallel, 3, None):
        if peer in found:
            work = f"`map -j 2 -- /bin/true`, {count:,} items"
            yield rates(work, found["plain"], peer, found[peer], least)
            yield rates("The same, with `--name`", found["named"], peer, found[peer], least_named)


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
        with subprocess.Popen(["sh", "-c", script, "_", *argv], stdout=PIPE) as pipeline:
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


def _mapping(run, count, *options):
    """The seconds and the peak megabytes of a `map` of that many numbers."""
    argv = reliq(run.new_path(), "map", "-j", "2", *options, "--", "echo")
    script, began = f'seq {count} | "$@" | wc -w', time.monotonic()
    with subprocess.Popen(["sh", "-c", script, "_", *argv], stdout=PIPE) as pipeline:
        memory = _megabytes_until_exit(pipeline)
        require("printed", int(pipeline.stdout.read()), count)
    return time.monotonic() - began, max(memory)


def map_batches(run):
    count = run.scaled(1_000_000)
    seconds, peak = _mapping(run, count, "-X")
    yield Result(
        f"`map -X` of {count:,} items, all its processes",
        f"{seconds:.1f} s, {peak:.0f} MB",
        "",
        "",
        f"{MOST_BATCH_SECONDS} s and {MOST_MEGABYTES} MB",
        verdict(seconds <= MOST_BATCH_SECONDS and peak <= MOST_MEGABYTES),
    )


def map_results(run):
    few, many = run.scaled(10_000), run.scaled(100_000)
    early, peak = (_mapping(run, n, "--results", run.folder / "out.csv")[1] for n in (few, many))
    yield Result(
        f"`map --results` of {many:,} items, all its processes",
        f"{peak:.0f} MB",
        f"{few:,} items: {early:.0f} MB",
        f"{peak / early:.2f}",
        "flat",
        verdict(peak <= MOST_GROWTH * early),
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
