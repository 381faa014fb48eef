import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_cli.worker.mapping.template import Template
from reliq_store.model.errors import InvalidInput

PLACES = ["{}", "{.}", "{/}", "{//}", "{/.}"]
ITEMS = st.lists(
    st.sampled_from([b"/", b".", b"\\1", b"\n", b"a", *map(str.encode, PLACES)])
    | st.binary(max_size=3),
    min_size=1,
).map(b"".join)


@pytest.mark.parametrize(
    ("item", "parts"),
    [  # As GNU parallel 20221122 prints {.}:{/}:{//}:{/.}
        ("a/b.tar.gz", "a/b.tar:b.tar.gz:a:b.tar"),
        ("a/b.c/d", "a/b.c/d:d:a/b.c:d"),
        (".rc", ".rc:.rc:.:.rc"),  # but for this, where it leaves no name
        ("/", "/::/:"),
        ("/a", "/a:a:/:a"),
        ("a/b/", "a/b/::a:"),
        ("a//b", "a//b:b:a:b"),
        ("a.", "a:a.:.:a"),
    ],
)
def test_the_parts_of_an_item(item, parts):
    assert Template(["echo", "{.}:{/}:{//}:{/.}"]).argv([item.encode()]) == ["echo", parts]


@given(st.lists(st.lists(st.sampled_from(["{}", "{x}", "{ }", "$", "\\", "é", "}"]))), ITEMS)
def test_the_item_arrives_byte_for_byte_and_is_never_expanded_again(words, item):
    expected = [b"".join(item if p == "{}" else os.fsencode(p) for p in word) for word in words]
    expected += [] if any("{}" in word for word in words) else [item]
    _, *arguments = Template(["echo", *map("".join, words)]).argv([item])
    assert list(map(os.fsencode, arguments)) == expected


@given(ITEMS)
def test_the_parts_add_up_to_the_item(item):
    _, whole, stem, last, folder, last_stem = Template(["echo", *PLACES]).argv([item])
    assert "/" not in last
    assert whole.endswith(last)
    assert whole.removeprefix(stem) == last.removeprefix(last_stem)
    assert whole.startswith(folder) or folder == "."


@pytest.mark.parametrize(
    "words",
    [
        ["sh", "-c"],
        ["/bin/bash", "-euo", "pipefail", "-c", "cat {/.}"],
        ["bash", "-oc", "pipefail", "cat {}"],
        ["bash", "-eO", "extglob", "-c", "cat {}"],
        ["bash", "--rcfile", "x", "-c", "--", "-x; cat {}"],
        ["sudo", "env", "A=1", "zsh", "-lc", "cat {}"],
        ["busybox", "ash", "-c", "cat {}"],
        ["fish", "--command=cat {}"],
        ["fish", "-ccat {}"],
        ["su", "ann", "-c", "cat {}"],
        ["su", "-ccat {}"],
        ["flock", "-w", "5", "lock", "--command", "cat {}"],
    ],
    ids=" ".join,
)
def test_an_item_in_a_script_is_refused(words):
    with pytest.raises(InvalidInput, match="would run as code"):
        Template(words)


@pytest.mark.parametrize(
    "words",
    [
        ["sh", "-c", 'cat "${1}"', "_", "{}"],
        ["bash", "-o", "pipefail", "-c", 'wc -c "$1"', "_"],
        ["bash", "script.sh", "-c", "{}"],
        ["sh", "{}"],
        ["wc", "-c", "{}"],
        ["flock", "{}.lock", "cat", "{}"],
        ["flock", "lock", "gzip", "-c", "{}"],
    ],
    ids=" ".join,
)
def test_an_item_that_is_only_an_argument_is_accepted(words):
    assert any("item" in word for word in Template(words).argv([b"item"]))


OPTIONS = ["-c", "-c", "+c", "-ec", "-u", "--", "-", "--norc", "-o errexit", "-oc errexit"]
OPTIONS += ["-co errexit", "+o errexit", "-eO extglob", "-oo errexit nounset", "--rcfile x"]


@settings(max_examples=300)
@given(
    st.sampled_from(["sh", "bash"]),
    st.lists(st.sampled_from(OPTIONS), max_size=3),
    st.lists(st.sampled_from(["{}", ": {/}", "-x {.}", ': "$1"', "_"]), max_size=3),
)
def test_no_real_shell_runs_an_item_of_an_accepted_template(shell, options, rest):
    try:
        template = Template([shell, *" ".join(options).split(), *rest])
    except InvalidInput:
        return
    argv = template.argv([b"$(echo ran$((6*7)) >&2)"])
    assert b"ran42" not in subprocess.run(argv, input=b"", capture_output=True).stderr


@pytest.mark.parametrize(
    ("word", "filled"),
    [
        ("{#}-{%}-${#}", "7-2-${#}"),
        ("{a b}{n}", "$(x) {n}1.10"),
        ("${n}|{none}|{list}", '$1.10||[1.0, {"k": "}"}]'),
        ("{{n}}|{{n}|{{{n}}}", "{n}|{n}|{1.10}"),
        ('{"a":{"b":{n}}}', '{"a":{"b":1.10}}'),
    ],
)
def test_the_fields_of_a_row(word, filled):
    row = b'{"a b":"$(x) {n}", "n" : 1.10,"none":null,"list":[1.0, {"k": "}"}]}'
    assert Template(["echo", word], has_rows=True).argv([row], 7, 2) == ["echo", filled]


def test_a_script_may_have_numbers_and_variables_but_no_field():
    words = ["sh", "-c", "echo {#} ${#} ${HOME}"]
    assert Template(words, has_rows=True).argv([b"{}"], 3)[2] == "echo 3 ${#} ${HOME}"
    for script, options in ("echo {a}", {"has_rows": True}), ("echo @", {"placeholder": "@"}):
        with pytest.raises(InvalidInput, match="would run as code"):
            Template(["sh", "-c", script], **options)
