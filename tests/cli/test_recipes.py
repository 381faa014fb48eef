"""The manual's blocks only write the crontab and the unit. These run what is in them."""

import configparser
import json
import re
import shlex
from pathlib import Path

from support.command import BIN, wait_until

RECIPES = (Path(__file__).parents[2] / "man" / "recipes.md").read_text()


def write(reliq, name):
    reliq.shell(re.search(rf"cat > {name} <<END\n.*?\nEND\n", RECIPES, re.DOTALL)[0])
    return (reliq.folder / name).read_text()


def test_the_crontab_replays_and_drains_with_its_own_path(reliq):
    reliq.store.set_queue("mail", handler="true")
    reliq.store.enqueue_many("mail", ["x", "y"])
    for message, fault in zip(
        reliq.store.receive("mail", limit=2), ["net:refused", "exit:1"], strict=True
    ):
        reliq.store.nack(message, fault=fault, dead=True)
    path, drain, replay = write(reliq, "reliq.cron").splitlines()
    for entry in (replay, drain):
        reliq.shell(entry.split(None, 5)[5], env={"PATH": path.removeprefix("PATH=")})
    assert [reliq.store.get(n).state for n in (1, 2)] == ["done", "dead"]
    for entry in (replay, drain):
        healthy = reliq.shell(entry.split(None, 5)[5])
        assert healthy.out + healthy.err == ""


def test_the_units_worker_works_and_stops_cleanly(reliq):
    unit = configparser.ConfigParser()
    unit.read_string(write(reliq, "reliq.service"))
    program, *arguments = shlex.split(unit["Service"]["ExecStart"])
    assert program == str(BIN / "reliq")
    (path,) = shlex.split(unit["Service"]["Environment"])
    reliq.store.set_queue("mail", handler="reliq --version", retries=0)
    sent = reliq.store.enqueue("mail", "x")
    worker = reliq.start(*arguments, env={"PATH": path.removeprefix("PATH=")})
    wait_until(lambda: reliq.store.get(sent).state == "done")
    worker.terminate()
    assert worker.wait() == 0


def block_with(text):
    return next(
        block for block in re.findall(r"```sh\n(.*?)```", RECIPES, re.DOTALL) if text in block
    )


def test_each_notice_gets_a_line_of_its_own(reliq):
    reliq.store.set_queue("mail", handler="exit 7", retries=0)
    reliq.store.enqueue_many("mail", ["x", "y"])
    reliq.shell(block_with("alerts.log"))
    lines = (reliq.folder / "alerts.log").read_text().splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == [1, 2]


def test_a_failed_status_leaves_no_old_metrics(reliq):
    reliq.store.enqueue("mail", "x")
    metrics = reliq.folder / "reliq.prom"
    reliq.shell(block_with("reliq.prom"))
    assert "reliq_store_exists 1" in metrics.read_text()
    (reliq.folder / "damaged.db").write_text("no database" * 100)
    reliq.shell(block_with("reliq.prom"), env={"RELIQ_DB": "damaged.db"})
    assert metrics.read_text() == "reliq_store_exists 0\n"
