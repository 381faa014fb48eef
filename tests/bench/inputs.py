"""Comparing the files of `--input`."""

import subprocess
import time
from functools import partial

from bench.measuring import BIN, TEXT, Result, verdict


def many_files(run):
    few, many = run.scaled(10_000), run.scaled(100_000)
    calls = {count: _done_call(run, count) for count in (few, many)}
    took = run.in_turn({count: partial(_seconds, argv) for count, argv in calls.items()}, 3)
    work = "A done `retry --name` with `--input` over {:,} small files"
    yield Result(
        work.format(few), f"{took[few]:.2f} s", "", "", "under 1 s", verdict(took[few] < 1)
    )
    ratio = took[many] / took[few]
    beside = f"{few:,}: {took[few]:.2f} s"
    goal = ("at most 12", verdict(ratio <= 12))
    yield Result(work.format(many), f"{took[many]:.2f} s", beside, f"{ratio:.1f}", *goal)


def _done_call(run, count):
    path = run.new_path()
    for number in range(count):
        folder = path.parent / "src" / str(number // 100)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"{number} {TEXT}")
    options = ["--db", path, "--quiet", "--name", "n", "--input", path.parent / "src"]
    argv = [BIN / "reliq", "retry", *options, "true"]
    _seconds(argv)
    return argv


def _seconds(argv):
    started = time.perf_counter()
    subprocess.run(argv, stdin=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started
