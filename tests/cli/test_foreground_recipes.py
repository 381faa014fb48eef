"""The recipes for `retry` and `map`, as the manual prints them, on their bad days."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from support.command import is_alive, wait_until
from support.server import Reply, Server
from support.terminal import CTRL_C, Shell

RECIPES = (Path(__file__).parents[2] / "man" / "recipes.md").read_text()
FILES = 2000


@pytest.fixture(autouse=True)
def _scripts(reliq):
    for name in ("test-job.sh", "convert.sh", "invite.sh"):
        reliq.shell(re.search(rf"cat > {name} <<'END'\n.*?\nEND\n", RECIPES, re.DOTALL)[0])


def flaky(reliq, then):
    """Tests that note each run, and show the known error before they go on."""
    reliq.script("tests", f"echo $$ >> runs; echo 'Connection reset' >&2; {then}")


def runs(reliq):
    return (reliq.folder / "runs").read_text().split()


def start(reliq, *words, **options):
    return subprocess.Popen(["sh", *words], cwd=reliq.folder, env=reliq.environment(), **options)


def test_only_the_known_error_is_retried_and_the_status_is_the_tests_own(reliq):
    reliq.script(
        "tests", "echo $$ >> runs; [ -e up ] && exit 5; touch up; echo Connection reset; false"
    )
    reliq.shell("sh test-job.sh ./tests", status=5)
    assert len(runs(reliq)) == 2


def test_a_closed_pipe_ends_the_tests(reliq):
    flaky(reliq, "exec yes")
    done = reliq.shell("{ sh test-job.sh ./tests; echo $? >&2; } | head -n 1")
    assert (done.out, done.err, len(runs(reliq))) == ("y\n", "Connection reset\n141\n", 1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_cancelled_job_leaves_nothing_running(reliq, number):
    flaky(reliq, "exec sleep 600")
    with start(reliq, "test-job.sh", "./tests", stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        job.send_signal(number)
        assert job.wait() in (-number, 128 + number)
    (pid,) = runs(reliq)
    wait_until(lambda: not is_alive(pid))


def test_a_password_prompt_works_and_ctrl_c_ends_the_job(reliq):
    ask = "exec < /dev/tty; stty -echo; printf 'password: ' > /dev/tty; read -r word"
    flaky(reliq, f'{ask}; echo "got $word"; exec sleep 600')
    with closing(Shell(reliq)) as shell:
        shell.type("sh test-job.sh ./tests\n")
        shell.expect("password: ")
        shell.type("sesame\n")
        shell.expect("got sesame")
        shell.type(CTRL_C)
        assert shell.status() == 130
    assert len(runs(reliq)) == 1


def test_a_conversion_that_is_killed_halfway_goes_on_and_is_whole(reliq):
    oddities = [
        "a b",
        "it's",
        '"q"',
        "line\nbreak",
        "$(touch ran)",
        "`touch ran`;",
        "{}",
        "\udcff*",
    ]
    (folder := reliq.folder / "in").mkdir()
    for n in range(FILES):
        (folder / f"{n:05} {oddities[n % len(oddities)]}").write_text(f"{n}\n")
    reliq.script("convert", 'read -r n < "$1"; echo $n >> runs; echo "<$n>"')
    (reliq.folder / "runs").touch()
    with start(reliq, "convert.sh", "./convert") as first:
        try:
            wait_until(lambda: len(runs(reliq)) > FILES * 0.6)
        finally:
            first.kill()
    recorded = reliq("list", "--state", "done", "--format", "ids", "--limit", FILES).out.split()
    assert FILES // 3 < len(recorded) < FILES
    assert start(reliq, "convert.sh", "./convert").wait() == 0
    assert (reliq.folder / "merged").read_text() == "".join(f"<{n}>\n" for n in range(FILES))
    repeated = {int(n) + 1 for n, times in Counter(runs(reliq)).items() if times > 1}
    assert len(repeated) <= 4 + 250  # Those running, and 50 ms at a rate that none reaches.
    assert repeated.isdisjoint(map(int, recorded))
    assert not os.path.exists(reliq.folder / "ran")


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_rows_go_to_an_api_once_through_a_kill_and_two_corrections(reliq):
    people = {str(n): f"p{n}@example.org" for n in range(40)} | {"3": "no address"}
    killed = threading.Event()

    def save():
        rows = "".join(f"{key},{email}\n" for key, email in people.items())
        (reliq.folder / "people.csv").write_text(f"id,email\n{rows}")

    def sent():
        return Counter(json.loads(request.body)["id"] for request in api.requests)

    def results():
        with open(reliq.folder / "invited.csv", newline="") as file:
            return {row["id"]: (row["status"], row["stdout"]) for row in csv.DictReader(file)}

    def respond(request):
        row = json.loads(request.body)
        if sum(request.at - 1 < other.at <= request.at for other in api.requests) > 30:
            return Reply(429)
        if row["id"] in held:
            killed.wait()
        return Reply(200, f"hello {row['email']}".encode()) if "@" in row["email"] else Reply(422)

    held = {"12", "13", "14", "15"}  # They take all four slots.
    save()
    with Server().start() as api:
        api.respond = respond
        with start(reliq, "invite.sh", api.url) as job:
            wait_until(lambda: held <= set(sent()))
            job.kill()
        killed.set()
        assert not (reliq.folder / "invited.csv").exists()
        reliq.shell(f"sh invite.sh {api.url}", status=1)
        assert results()["3"] == ("failed", "")
        people |= {"3": "cy@example.org", "30": "moved@example.org"}
        save()
        reliq.shell(f"sh invite.sh {api.url}")
        assert sent() == dict.fromkeys(people, 1) | dict.fromkeys([*held, "30"], 2) | {"3": 3}
    assert list(results().items()) == [(k, ("done", f"hello {v}")) for k, v in people.items()]
