"""The manual's blocks only write the crontab and the unit. These run what is in them."""

import configparser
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


def test_the_units_worker_works_and_stops_cleanly(reliq):
    unit = configparser.ConfigParser()
    unit.read_string(write(reliq, "reliq.service"))
    program, *arguments = shlex.split(unit["Service"]["ExecStart"])
    assert program == str(BIN / "reliq")
    reliq.store.set_queue("mail", handler="true")
    sent = reliq.store.enqueue("mail", "x")
    worker = reliq.start(*arguments)
    wait_until(lambda: reliq.store.get(sent).state == "done")
    worker.terminate()
    assert worker.wait() == 0
