import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.command import BIN, Reliq, wait_until
from support.disk import small_disk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the small disk needs Linux")


class ReliqOnDisk(Reliq):
    def __init__(self, disk):
        super().__init__(str(disk.folder / "reliq.db"), disk.folder.parent)
        self._wrap = disk.wrap

    def _run(self, argv, *rest):
        return super()._run(self._wrap(argv), *rest)

    def start(self, *args):
        argv = self._wrap([BIN / "reliq", *args])
        options = {"cwd": self.folder, "env": self.environment(), "stderr": subprocess.PIPE}
        self._started.append(subprocess.Popen(argv, **options))
        return self._started[-1]


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as made:
        yield made


@pytest.fixture
def reliq(disk):
    with ReliqOnDisk(disk) as command:
        yield command


def assert_enqueue_fails_cleanly(reliq):
    for options in (["refused"], ["--each", "line"]):
        refused = reliq("enqueue", "q", *options, input="refused\nrefused\n", status=1)
        assert refused.out == ""
        assert re.fullmatch(r".*(full|space).*\n", refused.err)


def times_woken(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])


def test_nothing_is_accepted_or_run_until_there_is_room(reliq, disk):
    with disk.full():
        assert_enqueue_fails_cleanly(reliq)
    assert reliq("enqueue", "q", "first").out == "1\n"
    with disk.full():
        assert_enqueue_fails_cleanly(reliq)
        assert reliq("run", "--", "echo", "ran", status=1).out == ""
        assert reliq("once", "task", "--", "echo", "ran", status=1).out == ""
        reliq("worker", "q", "--handler", "touch ran", "--drain", status=1)
    assert not (reliq.folder / "ran").exists()
    assert reliq("enqueue", "q", "second").out == "2\n"
    reliq("doctor")


def test_a_worker_starts_nothing_it_cannot_record_backs_off_and_recovers(reliq, disk):
    started, go = reliq.folder / "started", reliq.folder / "go"
    handler = reliq.script("h", "echo $RELIQ_ID >> started; until [ -e go ]; do sleep 0.02; done")
    reliq("enqueue", "q", "--each", "line", input="a\nb\nc\n")
    arguments = ("q", "--handler", handler, "--until-empty", "--lease", "10m")
    worker = reliq.start("worker", *arguments)
    wait_until(lambda: started.exists() and started.read_text())

    with disk.full([worker]):
        assert_enqueue_fails_cleanly(reliq)
        go.touch()
        assert b"the worker starts nothing" in worker.stderr.readline()
        before = times_woken(worker)
        time.sleep(1)
        assert 0 < times_woken(worker) - before < 100
        assert started.read_text() == "1\n"

    assert worker.wait(60) == 0
    assert b"working again" in worker.stderr.read()
    assert started.read_text() == "1\n2\n3\n"
    assert [(m["state"], m["attempts"]) for m in reliq.json("list")] == [("done", 1)] * 3
    reliq("doctor")
