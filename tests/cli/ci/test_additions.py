"""Work that is skipped writes again what it added to GITHUB_OUTPUT, GITHUB_ENV and GITHUB_PATH."""

import json
import shutil

import pytest

CALL = "reliq retry --name job --retries 0 ./job"
SET = r"""echo ran >> runs
printf 'notes<<END\ntwo\nlines \377\nEND\n' >> "$GITHUB_OUTPUT"
echo "V=$(wc -l < runs)" >> "$GITHUB_ENV"; echo /opt/bin >> "$GITHUB_PATH"
"""


def values(done):
    return [done.files[name] for name in ("OUTPUT", "ENV", "PATH")]


def test_a_skipped_step_and_then_a_done_name_write_them_again(github_on_each):
    github, reliq = github_on_each, github_on_each.reliq
    reliq.script("set", SET)
    reliq.script("job", 'echo A=1 >> "$GITHUB_ENV"; reliq step a -- reliq step b -- ./set; ls ok')
    expected = [b"notes<<END\ntwo\nlines \xff\nEND\n", b"A=1\nV=1\n", b"/opt/bin\n"]
    assert values(github.run(CALL, status=2)) == expected
    (reliq.folder / "ok").touch()
    assert values(resumed := github.run(CALL)) == expected
    assert resumed.commands[0] == ("group", "a (skipped)")
    assert resumed.litter == []

    reliq.shell("reliq export > all.jsonl && reliq --db copy.db import all.jsonl")
    copy = {"RELIQ_DB": str(reliq.folder / "copy.db")}
    assert values(done := github.run(CALL, env=copy)) == expected
    assert "already done" in done.err
    assert values(github.run(CALL, env={"RELIQ_CI": "off"})) == [b""] * 3
    assert values(github.run(CALL.replace("job", "job --from-step a", 1)))[1] == b"A=1\nV=2\n"

    reliq("prune", "--state", "done", "--older-than", "0s")
    assert "additions" not in reliq("export").out


def test_steps_in_parallel_keep_only_their_own(github):
    reliq = github.reliq
    reliq.shell("mkfifo started finished")
    reliq.script("slow", 'echo > started; read _ < finished; echo slow=1 >> "$GITHUB_OUTPUT"')
    reliq.script(
        "job",
        """reliq step slow -- ./slow &
        [ -e ok ] || read _ < started
        reliq step quick -- sh -c 'echo "quick=$RELIQ_ATTEMPT" >> "$GITHUB_OUTPUT"; ls ok'
        [ -e ok ] || echo > finished
        wait; ls ok""",
    )
    assert github.run(CALL, status=2).files["OUTPUT"] == b"quick=1\nslow=1\n"
    assert sorted(github.run(f": > ok; {CALL}").files["OUTPUT"].split()) == [b"quick=2", b"slow=1"]


def test_a_step_reads_what_is_there_and_forgets_what_an_earlier_run_added(github):
    github.reliq.script(
        "set", 'grep -q A=1 "$GITHUB_ENV" && { ls ok || echo B=1 >> "$GITHUB_ENV"; }'
    )
    github.reliq.script("job", "reliq step a --input in -- ./set && exit 9")
    line = f'echo A=1 >> "$GITHUB_ENV"; {CALL}'
    assert github.run(f"echo 1 > in; {line}", status=9).files["ENV"] == b"A=1\nB=1\n"
    done = github.run(f": > ok; echo 2 > in; {line}; {CALL}", status=9)
    assert "skipped" in done.err
    assert done.files["ENV"] == b"A=1\n"


def test_a_named_map_writes_those_of_just_its_skipped_items_even_after_a_kill(github_on_each):
    github = github_on_each
    github.reliq.script(
        "set",
        """echo "$1=1" >> "$GITHUB_OUTPUT"; echo "$1" >> runs
        if [ "$1" = fatal ]; then
            until [ "$(reliq list map/m --state done --format ids | wc -l)" = 2 ]; do :; done
            kill -9 "$(cat pid)"
        fi""",
    )
    call = "reliq map --name m -j 1 ./set :::"
    github.run(f"sh -c 'echo $$ > pid; exec {call} a b fatal'", status=137)
    again = github.run(f"{call} b c")
    assert (again.files["OUTPUT"], again.litter) == (b"b=1\nc=1\n", [])
    assert (github.reliq.folder / "runs").read_text().split() == ["a", "b", "fatal", "c"]


def test_a_skipped_item_that_added_a_secret_is_refused(github):
    github.reliq.script("set", 'echo "$1=opensesame" >> "$GITHUB_ENV"')
    call = "reliq map --name m ./set ::: API_TOKEN"
    assert github.run(call).files["ENV"] == b"API_TOKEN=opensesame\n"
    assert "held a secret, and was not kept; --redo" in github.run(call, status=4).err
    assert "opensesame" not in github.reliq("export").out
    assert github.run(call.replace("./set", "--redo 'API*' ./set")).files["ENV"]


def test_a_map_that_is_a_step_writes_those_of_its_skipped_items(github):
    github.reliq.script("set", 'ls "$1" && echo "$1=1" >> "$GITHUB_OUTPUT"')
    github.reliq.script("job", "reliq map --step m ./set ::: a b && exit 9")
    assert github.run(f": > a; {CALL}", status=1).files["OUTPUT"] == b"a=1\n"
    assert github.run(f": > b; {CALL}", status=9).files["OUTPUT"] == b"a=1\nb=1\n"
    assert github.run(CALL, status=9).files["OUTPUT"] == b"a=1\nb=1\n"


@pytest.mark.parametrize(
    ("options", "script", "why"),
    [
        ("", 'echo "x=$API_TOKEN"', "held a secret"),
        ("", 'echo "::add-mask::$PLAIN" >&2; echo "x=$PLAIN"', "held a secret"),
        ("", r'printf "DB_PASSWORD<<E\n$PLAIN\nE\n"', "held a secret"),
        ("--no-output", 'echo "x=$PLAIN"', "was not kept, for --no-output"),
        ("", "yes x=1 | head -c 1100000", "was over 1 MiB"),
    ],
)
def test_what_cant_be_kept_is_passed_on_once_and_then_refused(github, options, script, why):
    reliq, env = github.reliq, {"API_TOKEN": "hunter2-token", "PLAIN": "hunter2-plain"}
    reliq.script("set", f'{{ {script}; }} >> "$GITHUB_ENV"')
    reliq.script("job", f"reliq step login {options} -- ./set > /dev/null 2> log && exit 9")
    first = github.run(CALL, env=env, status=9).files["ENV"]
    assert first
    assert github.run(CALL, env=env, status=4).files["ENV"] == b""
    files = [path for path in reliq.folder.glob("reliq.db*") if path.is_file()]
    said = (reliq.folder / "log").read_text()
    assert f"GITHUB_ENV {why}" in said
    assert "--from-step login" in said
    assert not any(b"hunter2" in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("login", "stream"),
    [
        ("step login -- ./login", 1),
        ("step login --no-output -- ./login", 2),
        ("map --step login ./login ::: x", 1),
        ("retry --name in ./login", 2),
    ],
)
def test_a_skip_announces_its_secret_again_or_is_refused(github, login, stream):
    reliq = github.reliq
    (reliq.folder / "token").write_text("hunter2-told")
    reliq.script("login", f'echo ran >> runs; echo "::add-mask::$(cat token)" >&{stream}')
    reliq.script("job", f'reliq {login} || exit; echo "denied $(cat token)" >&2; exit 9')
    call = "reliq retry --name job --retries 1 --interval 0 --label job --junit j.xml ./job"
    done = github.run(call, status=9)
    assert (done.out + done.err).count("::add-mask::hunter2-told\n") == 2
    assert "denied ***" in (report := (reliq.folder / "j.xml").read_text())
    assert "hunter2" not in report + done.summary + str(done.notes) + reliq("export").out
    shutil.rmtree(reliq.folder / "runner-0")
    refused = github.run(CALL, status=4)
    assert "that it announced with ::add-mask:: is not here" in refused.err
    assert "hunter2" not in refused.out + refused.err
    assert (reliq.folder / "runs").read_text() == "ran\n"


def test_a_step_that_adds_a_secret_lets_its_call_go_on_but_no_other(github_on_each, flaky):
    github, env = github_on_each, {"API_TOKEN": "hunter2-token"}
    github.reliq.script("login", 'echo "session=$API_TOKEN" >> "$GITHUB_OUTPUT"')
    github.reliq.script("job", "set -e; reliq step login -- ./login; reliq step use -- ./flaky $1")
    done = github.run("reliq retry --interval 0 ./job a", env=env)
    assert done.files["OUTPUT"] == b"session=hunter2-token\n" * 2
    assert list(github.reliq.folder.glob("runner-0/reliq-*/[0-9a-f]*")) == []

    github.run(f"{CALL} b", env=env, status=7)
    refused = github.run(f"{CALL} b", env=env, status=4).err
    assert "the same call with --from-step login" in refused
    assert "at step 'use'" not in refused
    github.run(f"{CALL} b".replace("./job", "--from-step login ./job"), env=env)


def test_the_key_of_a_cache_is_no_secret(github):
    github.reliq.script("job", 'echo cache-key=linux-abcdef >> "$GITHUB_OUTPUT"')
    assert github.run(f"{CALL}; {CALL}").files["OUTPUT"] == b"cache-key=linux-abcdef\n" * 2


def test_a_process_that_is_left_running_still_reaches_the_jobs_file(github):
    later = 'read _ < go; echo late=1 >> "$GITHUB_OUTPUT"; echo > written'
    github.reliq.script("job", f"({later}) &")
    done = github.run(f"mkfifo go written; {CALL}; echo > go; read _ < written")
    assert done.files["OUTPUT"] == b"late=1\n"


@pytest.mark.parametrize("bad", [[], {}, {"texts": {"GITHUB_ENV": 1}}, {"flaw": 1}, {"x": ""}])
def test_an_import_refuses_other_shapes(inside, bad):
    attempt = {"type": "attempt", "message": 1, "attempt": 1, "outcome": "succeeded"}
    attempt |= dict.fromkeys(["started_at", "finished_at"], "2030-01-01T00:00:00Z")
    inside("enqueue", "q", "x")
    lines = inside("export").out.splitlines()
    lines.insert(-1, json.dumps(attempt | {"masked": False, "additions": bad}))
    with open("bad.jsonl", "w") as file:
        file.write("\n".join([*lines, ""]))
    assert "additions" in inside("--db", "copy.db", "import", "bad.jsonl", status=2).err
