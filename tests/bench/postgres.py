"""reliq beside pgqueuer on one throwaway server, both synced. Linux only, for the CPU figures.

Each enqueues 100-byte bodies from one connection, a batch a commit, and then drains them with one
worker process and a handler that does nothing. A drain includes its process's start-up.
Last, each enqueues as many again in one commit.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psycopg
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import verdict
from reliq_store import Store
from support.command import BIN, wait_until
from support.postgres import Cluster

PEER = Path(__file__).with_name("pgqueuer_peer.py")
LEAST_RATIO = 1.2


def server_seconds(cluster):
    """The CPU time of the server's connections, which is known once they have ended."""
    postmaster = (cluster.folder / "data/postmaster.pid").read_text().split()[0]

    def has_clients():
        listed = subprocess.run(["ps", "-o", "args=", "--ppid", postmaster], capture_output=True)
        return b"127.0.0.1" in listed.stdout or b"defunct" in listed.stdout

    wait_until(lambda: not has_clients())
    fields = Path(f"/proc/{postmaster}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def timed_process(*argv, cwd=None):
    def children_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = time.perf_counter(), children_seconds()
    subprocess.run(list(map(str, argv)), check=True, cwd=cwd)
    return time.perf_counter() - wall, children_seconds() - cpu


def reliq_enqueue(url, options, folder):
    with Store.open(url) as store:
        wall, cpu = time.perf_counter(), time.process_time()
        for _ in range(options.count // options.batch):
            store.enqueue_many("bench", [b"x" * 100] * options.batch)
        return time.perf_counter() - wall, time.process_time() - cpu


def reliq_drain(url, options, folder):
    (folder / "nothing.py").write_text("def handle(message):\n    pass\n")
    worker = ("worker", "bench", "--drain", "--handler", "python:nothing:handle")
    seconds = timed_process(BIN / "reliq", "--db", url, *worker, cwd=folder)
    with psycopg.connect(url) as connection:
        query = "SELECT count(*) FROM reliq_view_messages WHERE state = 'done'"
        assert connection.execute(query).fetchone() == (options.count,)
    return seconds


def peer_enqueue(url, options, folder):
    argv = [sys.executable, PEER, "enqueue", url, str(options.count), str(options.batch)]
    return tuple(map(float, subprocess.check_output(argv).split()))


def peer_drain(url, options, folder):
    return timed_process(sys.executable, PEER, "drain", url, options.count, options.batch)


def steps_of(enqueue, drain):
    def enqueue_at_once(url, options, folder):
        return enqueue(url, argparse.Namespace(**vars(options) | {"batch": options.count}), folder)

    return {"enqueue in batches": enqueue, "drain": drain, "enqueue at once": enqueue_at_once}


STEPS = {
    "reliq": steps_of(reliq_enqueue, reliq_drain),
    "pgqueuer": steps_of(peer_enqueue, peer_drain),
}


def measure(cluster, options):
    """Rounds alternate between the two, and each has a database of its own."""
    samples = {}
    for round_number in range(options.rounds):
        for system, steps in STEPS.items():
            database = f"{system}_{round_number}"
            with psycopg.connect(cluster.url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {database}")
                connection.execute("CHECKPOINT")
            url = f"{cluster.url.rpartition('/')[0]}/{database}"
            for name, step in steps.items():
                before = server_seconds(cluster)
                sample = (*step(url, options, cluster.folder), server_seconds(cluster) - before)
                samples.setdefault((name, system), []).append(sample)
            with psycopg.connect(cluster.url, autocommit=True) as connection:
                connection.execute(f"DROP DATABASE {database}")
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--batch", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Cluster(settings={}) as cluster:
        samples = measure(cluster, options)
    rows = []
    for label, rounds in sorted(samples.items()):
        wall, *cpu = map(statistics.median, zip(*rounds, strict=True))
        rows.append([*label, options.count / wall, *(1e6 * s / options.count for s in cpu)])
    headers = ["step", "system", "messages/s", "client CPU µs each", "server CPU µs each"]
    print(tabulate(rows, headers, "github", floatfmt=",.0f"))
    theirs, ours = (row[2] for row in rows if row[0] == "enqueue in batches")
    met = verdict(ours >= LEAST_RATIO * theirs)
    print(f"\nEnqueue in batches: {ours / theirs:.2f} of pgqueuer; at least {LEAST_RATIO}: {met}")


if __name__ == "__main__":
    main()
