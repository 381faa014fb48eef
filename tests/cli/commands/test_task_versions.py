"""Pre-releases, dates and revisions."""

from itertools import combinations

import pytest

from reliq_store.features.tasks.versions import covers, parse_version
from reliq_store.model.errors import InvalidInput

RISING = [
    "0.9",
    "1.0.0-2",
    "1.0.0-11",
    "1.0.0-alpha",
    "1.0.0-alpha.1",
    "1.0.0-alpha.beta",
    "1.0.0-beta.2",
    "1.0.0-beta.11",
    "v1.0.0-rc.1+build.5",
    "v1",
    "1.0.1-a",
    "2024-01-05",
    "2024.1.6",
]


def test_versions_have_semvers_order():
    for lower, higher in combinations(map(parse_version, RISING), 2):
        assert covers(higher, lower)
        assert not covers(lower, higher)
    assert parse_version("2024-01-05") == "2024.1.5"


@pytest.mark.parametrize("text", ["2024-13-01", "2024-01", "1.0-", "1.0-a..b", "revision:a"])
def test_what_is_not_a_version(text):
    with pytest.raises(InvalidInput):
        parse_version(text)


def test_a_revision_is_done_only_if_it_was_the_last(reliq_on_each):
    reliq = reliq_on_each
    tell = ("--", "sh", "-c", 'echo "${RELIQ_LAST_VERSION:-}>$RELIQ_TASK_VERSION"')
    ran = [reliq("once", "t", "--revision", text, *tell).out for text in ("b", "b", "1", "b")]
    assert ran == [">b\n", "", "b>1\n", "1>b\n"]
    shown = reliq.json("task", "show", "t")
    assert (shown["version"], shown["revision"]) == (None, "b")
    for call in (("once", "t", *tell), ("once", "t", "--later", *tell), ("task", "mark", "t")):
        assert "can't be compared" in reliq(*call, status=4).err


def test_reset_by_glob(inside):
    for task in ("staging/a", "staging/b", "production/a"):
        inside("task", "mark", task)
    assert inside("task", "reset", "--match", "staging/*").out == "staging/a\nstaging/b\n"
    assert [task["state"] for task in inside.json("task", "list")] == ["done", "new", "new"]
    assert "no task" in inside("task", "reset", "--match", "staging/*").err
    inside("task", "reset", status=2)


def test_a_background_run_names_the_message_with_its_output(reliq):
    message_id = reliq("once", "t", "--later", "--", "echo", "hello").out.strip()
    reliq("worker", "--drain")
    assert f"reliq inspect {message_id}" in reliq("task", "show", "t").out


def test_a_revision_works_in_the_background_from_python_and_through_an_export(reliq):
    reliq("once", "t", "--revision=-a b", "--later", "--", "true")
    reliq.shell("reliq export | reliq --db copy.db import - && reliq --db copy.db worker --drain")
    assert reliq.json("--db", "copy.db", "task", "show", "t")["revision"] == "-a b"
    seen = []
    for revision in ("a", "a", "b"):
        reliq.store.once("u", seen.append, revision=revision)
    assert seen == [None, "a"]
