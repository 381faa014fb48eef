"""The recipes do what the manual says of them."""

import re
from pathlib import Path

from support.rig import run_schedule

RECIPES = (Path(__file__).parents[2] / "man" / "recipes.md").read_text()


def test_the_daily_replay_takes_only_network_deaths(reliq):
    reliq.store.set_queue("mail", handler="true")
    reliq.store.enqueue_many("mail", ["x", "y"])
    for message, fault in zip(
        reliq.store.receive("mail", limit=2), ["net:refused", "exit:1"], strict=True
    ):
        reliq.store.nack(message, fault=fault, dead=True)
    reliq.shell(block_with("second-round"))
    for _ in range(2):  # The second finds none.
        run_schedule(reliq.store, "second-round")
        reliq("worker", "--drain")
    assert [reliq.store.get(n).state for n in (1, 2)] == ["done", "dead"]
    assert reliq.store.schedules()[0].recent == ["succeeded"] * 2


def block_with(text):
    return next(
        block for block in re.findall(r"```sh\n(.*?)```", RECIPES, re.DOTALL) if text in block
    )


def test_a_failed_status_leaves_no_old_metrics(reliq):
    reliq.store.enqueue("mail", "x")
    metrics = reliq.folder / "reliq.prom"
    reliq.shell(block_with("reliq.prom"))
    assert "reliq_store_exists 1" in metrics.read_text()
    (reliq.folder / "damaged.db").write_text("no database" * 100)
    reliq.shell(block_with("reliq.prom"), env={"RELIQ_DB": "damaged.db"})
    assert metrics.read_text() == "reliq_store_exists 0\n"
