"""The worker's log, and readers that don't keep up with it."""

import json
import os
import pty
import termios
import threading
from contextlib import suppress

import pytest

from reliq_cli.worker import log_stream
from reliq_cli.worker.log_stream import LogStream
from support.attempts import state
from support.command import wait_until


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return reader, writer


def stopped_terminal():
    controller, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    return controller, terminal


@pytest.mark.parametrize("stalled", [full_pipe, stopped_terminal])
def test_a_stalled_reader_holds_up_neither_work_nor_a_signal(reliq, stalled):
    reader, writer = stalled()
    reliq.store.enqueue_many("q", ["x"] * 20, retries=0)
    worker = reliq.start("worker", "q", "--handler", "sleep 0.03; exit 1", stderr=writer)
    wait_until(lambda: reliq.store.count(state="dead") == 20)
    worker.terminate()
    assert worker.wait(30) == 0
    os.close(reader)
    os.close(writer)


def test_a_worker_that_has_finished_waits_for_a_slow_reader(reliq):
    reader, writer = full_pipe()
    message = reliq.store.enqueue("q", "x")
    worker = reliq.start("worker", "q", "--handler", "true", "--drain", "-v", stderr=writer)
    os.close(writer)
    wait_until(lambda: state(reliq, message) == "done")
    with open(reader) as log:
        assert log.read().endswith("attempt 1: done\n")
    assert worker.wait() == 0


def test_lines_beyond_the_bound_are_dropped_whole_and_counted(monkeypatch):
    monkeypatch.setattr(log_stream, "MOST_BYTES", 1000)
    reader, writer = full_pipe()
    with open(reader) as source:
        with open(writer, "w") as target:
            stream = LogStream(target, lambda count: f"dropped {count}")
            for number in range(500):
                stream.write(f"line {number:04}\n")
            read = []
            reading = threading.Thread(target=lambda: read.append(source.read()))
            reading.start()
            assert stream.finish(None)
        reading.join()
    assert read[0].strip().splitlines() == [*(f"line {n:04}" for n in range(100)), "dropped 400"]


def test_another_threads_text_stays_in_order_with_its_direct_writes(tmp_path):
    """As the printer of `map` needs, to erase its bar before it prints an item."""

    def print_items():
        for _ in range(100):
            stream.write("erase ")
            os.write(target.fileno(), b"item ")

    with open(tmp_path / "terminal", "a") as target:
        stream = LogStream(target, str)
        printer = threading.Thread(target=print_items)
        printer.start()
        printer.join()
        stream.finish(None)
    assert (tmp_path / "terminal").read_text() == "erase item " * 100


def test_a_worker_reports_no_deaths_in_queues_that_it_was_not_given(reliq):
    ids = [reliq.store.enqueue(queue, "x", ttl="1ms") for queue in ("mine", "theirs")]
    log = reliq("worker", "mine", "--handler", "true", "--drain", "--log-format", "json").err
    assert [state(reliq, each) for each in ids] == ["dead", "dead"]
    assert [json.loads(line)["queue"] for line in log.splitlines()] == ["mine"]
