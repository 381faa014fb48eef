"""A command under each verb gives the same bytes and status as without, and reads no more."""

import os
import shutil

import pytest

VERBS = {
    "retry": "reliq retry --retries 1 --interval 0",
    "run": "reliq run --strict",
    "once": "reliq once NAME --",
    "step": "reliq step NAME --retries 1 --interval 0 --",
    "atomic": "reliq atomic --",
}
# VERB is where the prefix goes. With each: what it prints bare.
CASES = {
    "terminal": ("""VERB sh -c 'test -t 0 && read x && echo $x' < "$TERMINAL" """, "typed\n"),
    "file": ("VERB cksum < binary", "1313719201 256\n"),
    "rest of a file": ("{ read x; VERB sh -c 'read y; echo $y; exit 3'; cat; } < abc", "b\nc\n"),
    "pipe": ("cat binary | VERB cksum", "1313719201 256\n"),
    "long pipe": ("seq 200000 | { VERB sh -c 'cat; exit 4'; :; } | wc -l | tr -d ' '", "200000\n"),
    "rest of a pipe": ("cat abc | { VERB sh -c 'read y; echo $y; exit 3'; cat; }", "a\nb\nc\n"),
    "endless pipe": ("yes | { VERB head -n 1; echo $?; }", "y\n0\n"),
    "closed stdin": ("VERB sh -c 'cat || echo unreadable' <&-", "unreadable\n"),
    "loop": ("printf 'a\\nb\\n' | while read x; do VERB echo $x; done", "a\nb\n"),
    "substitution": ("""x=$(VERB sh -c 'printf part; exit 7'); echo "$? $x" """, "7 part\n"),
    "head": ("VERB yes | head -n 1", "y\n"),
    "joined": ("VERB sh -c 'echo out; echo err >&2' 2>&1", "out\nerr\n"),
    "signal": ("VERB sh -c 'kill -USR1 $$'; echo $?", "138\n"),
    "leftover": (
        "{ VERB sh -c 'echo now; (until [ -e go ]; do sleep 0.02; done; echo later) &'; "
        "touch go; } | cat",
        "now\nlater\n",
    ),
}


@pytest.fixture
def terminal():
    ours, theirs = os.openpty()
    os.write(ours, b"typed\n")
    yield os.ttyname(theirs)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("verb", ["bare", *VERBS])
def test_a_command_does_what_it_would_without_reliq(reliq, terminal, shell, verb):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    (reliq.folder / "binary").write_bytes(bytes(range(256)))
    (reliq.folder / "abc").write_text("a\nb\nc\n")
    lines = [
        script.replace("VERB", VERBS.get(verb, "").replace("NAME", f'"t{n}$x"')) + "; echo =; x="
        for n, (script, _) in enumerate(CASES.values())
    ]
    (reliq.folder / "cases").write_text("\n".join(lines))
    around = "reliq retry --retries 0" if verb == "step" else ""
    done = reliq.shell(f"{around} {shell} cases", env={"TERMINAL": terminal})
    printed = dict(zip(CASES, done.out.split("=\n"), strict=False))
    assert printed == {name: bare for name, (_, bare) in CASES.items()}, done.err
