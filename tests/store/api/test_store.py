"""The public Python interface."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import reliq_store
from reliq_store import InvalidInput, NotFound, ReliqError, Store

MANUAL = (Path(__file__).parents[3] / "man" / "python.md").read_text()


def test_every_public_name_exists_and_is_in_the_manual():
    for name in reliq_store.__all__:
        public = getattr(reliq_store, name)
        assert f"`{name}`" in MANUAL
        assert issubclass(public, ReliqError) or not issubclass(public, Exception)
    for interface in (Store, reliq_store.Transaction):
        for method in dir(interface):
            assert method.startswith("_") or f"{method}(" in MANUAL
    assert not hasattr(reliq_store, "Database")


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {})
    with Store.open("jobs.db") as store:
        assert store.count("out", state="ready") == 2


def test_open_finds_the_store_as_the_command_does(tmp_path, monkeypatch):
    with Store.open() as store:
        store.enqueue("q", "x")
    monkeypatch.setenv("RELIQ_DB", str(tmp_path / ".local/state/reliq/reliq.db"))
    monkeypatch.setenv("HOME", str(tmp_path / "elsewhere"))
    with Store.open() as store:
        assert store.count("q") == 1


def test_a_block_that_raises_rolls_back_and_keeps_its_error(store):
    store.enqueue("in", '{"n": 1}')

    def forward_and_fail():
        with store.transaction() as tx:
            (message,) = tx.receive("in")
            tx.enqueue("out", message.body)
            return message.json()["missing"]

    with pytest.raises(KeyError, match="missing"):
        forward_and_fail()
    with store.transaction() as tx:
        tx.enqueue("out", "x")
        tx.rollback()
    assert (store.count("in", state="ready"), store.count("out")) == (1, 0)


def test_bad_arguments_raise_reliqs_own_errors(store):
    unreceived = store.get(store.enqueue("q", "x"))
    for call in (
        lambda: store.receive("q", limit=0),
        lambda: store.receive("q", lease=0),
        lambda: store.receive("q", wait="soon"),
        lambda: store.nack(unreceived),
        lambda: store.ack("not a receipt"),
        lambda: store.get(-1),
        lambda: store.count(state="daed"),
        lambda: store.join(""),
        lambda: store.transaction(0),
        lambda: store.set_defaults(handler="true"),
        lambda: store.set_queue("q", retrys=None),
    ):
        with pytest.raises(InvalidInput):
            call()
    with pytest.raises(NotFound):
        store.get(2**70)
    assert store.get(unreceived.id) == unreceived


def test_threads_share_a_store_and_get_each_message_once(store):
    def produce_and_consume(number):
        store.enqueue_many("q", [f"{number}.{n}" for n in range(5)])
        return [message.body for message in store.receive("q", limit=5)]

    with ThreadPoolExecutor(8) as pool:
        bodies = [body for some in pool.map(produce_and_consume, range(8)) for body in some]
    assert len(bodies) == len(set(bodies)) == 40
