"""What the benchmarks share: scratch stores, timing in turn, and the lines of the table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
TEXT = "x" * 100
BODY = TEXT.encode()
QUEUE = "bench"

# The caller's own settings must not reach a store, or turn a peer's syncs off.
for _name in [name for name in os.environ if name.startswith(("RELIQ_", "BROKER_"))]:
    del os.environ[_name]
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])


class Run(NamedTuple):
    folder: Path
    quick: bool

    def scaled(self, count):
        return count // 10 if self.quick else count

    def new_path(self):
        return Path(tempfile.mkdtemp(dir=self.folder)) / "store.db"

    def in_turn(self, contenders, rounds=5):
        """Each one's median. They alternate, so that a slow spell of the machine hits them all."""
        samples = {name: [] for name in contenders}
        for _ in range(max(1, self.scaled(rounds))):
            for name, measure in contenders.items():
                samples[name].append(measure())
        return {name: statistics.median(values) for name, values in samples.items()}


class Result(NamedTuple):
    work: str
    ours: str
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: str = ""


def verdict(holds):
    return "yes" if holds else "**no**"


def rates(work, ours, peer, theirs, least=None):
    goal = () if least is None else (f"at least {least:g}", verdict(ours >= least * theirs))
    return Result(work, f"{ours:,.0f}/s", f"{peer}: {theirs:,.0f}/s", f"{ours / theirs:.2f}", *goal)


def milliseconds(seconds):
    return f"{seconds * 1000:.1f} ms"


def seconds_of(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def reliq(path, *arguments):
    return [BIN / "reliq", "--db", path, *arguments]


def output_of(argv, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@contextmanager
def running(argv, **options):
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def require(what, found, expected):
    if found != expected:
        sys.exit(f"bench: {what}: found {found}, expected {expected}")
