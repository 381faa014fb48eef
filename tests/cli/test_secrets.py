"""Secrets are planted everywhere, and then looked for in all that is stored or sent."""

import re
import shutil

import pytest

from support.command import wait_until
from support.server import Reply, Server

# Each is SEKRET and a word for where it was planted.
ENV = {
    "API_TOKEN": "SEKRETvariable",
    "OWN": "SEKRETnamed",
    "DATABASE_URL": "postgresql://app:SEKRETurl@db/app",
    "HOOK": "SEKRETheader",
}
LEAK = 'echo "$API_TOKEN $OWN $DATABASE_URL"; echo "$API_TOKEN $OWN $DATABASE_URL" >&2; exit 1'
ANNOUNCE = 'echo ::add-mask::SEKRET"told"; seq 30000; echo SEKRET"told" >&2; exit 1'
PYTHON = """
import os

def leak():
    raise ValueError(os.environ["API_TOKEN"])

def run(message):
    print("::add-mask::SEKRET" + "python", "x" * 70000, "SEKRET" + "python", sep="\\n")
    message.step("leak", leak)
"""
STREAM = """read request; echo "$API_TOKEN" >&2
            echo "$request" | sed 's/,"id".*/,"outcome":"fail","error":"'$API_TOKEN'"}/' >&3"""


def planted_in(*blobs):
    return {word.decode() for blob in blobs for word in re.findall(rb"SEKRET([a-z]+)", blob)}


def test_secrets_stay_only_where_they_must(reliq_on_each):
    reliq = reliq_on_each
    (reliq.folder / "leaky.py").write_text(PYTHON)
    (reliq.folder / "env").write_text("PGPASSWORD=SEKRETfile\n")
    reliq.script("stream", STREAM)
    reliq.store.set_defaults(retries=0, dead_to="alerts")
    masked = ("--mask", "OWN", "--retries", 0)
    failing = {"env": ENV, "status": None}
    reliq("run", *masked, "--", "sh", "-c", LEAK, "--password=SEKRETargument", **failing)
    reliq("run", "--later", *masked, "--", "sh", "-c", LEAK, env=ENV)
    reliq("run", "--later", "--", "sh", "-c", ANNOUNCE)
    step = ("reliq", "step", "s", "--undo", "true", "--", "sh", "-c", LEAK)
    reliq("retry", "--name", "r", *masked, "--", *step, **failing)
    reliq("map", "--name", "m", *masked, "--", "sh", "-c", LEAK, input="item", **failing)
    scheduled = (
        "--env-file",
        "env",
        "--alert-to",
        "alerts",
        "--",
        "sh",
        "-xc",
        "false $PGPASSWORD",
    )
    reliq("schedule", "set", "s", "@yearly", *scheduled)
    reliq("schedule", "run", "s")
    with Server().start() as server:
        server.respond = lambda request: Reply(401, f"{request.path} {request.headers}".encode())
        headers = ["X-Hook: ${HOOK}", "X-Api-Key: SEKRETliteral"]
        handlers = {
            "shell": {"handler": "echo $API_TOKEN >&2; false -u me:SEKRETline"},
            "python": {"handler": "python:leaky:run"},
            "stream": {"handler": "stream:./stream"},
            "url": {"handler": f"{server.url}/hook?token=SEKRETquery", "http_header": headers},
        }
        for queue, options in handlers.items():
            words = [
                word
                for name, values in options.items()
                for value in ([values] if isinstance(values, str) else values)
                for word in ("--" + name.replace("_", "-"), value)
            ]
            reliq("queue", "set", queue, *words)
            reliq.store.enqueue(queue, "x")
        reliq("worker", "--drain", env={name: ENV[name] for name in ("API_TOKEN", "HOOK")})

    alerts = [message.body for message in reliq.store.list("alerts")]
    assert sum(b"***" in alert for alert in alerts) >= 10
    assert planted_in(*alerts) == set()
    # What reliq must use again is stored as it was given.
    as_given = {"argument", "line", "query", "literal"}
    assert planted_in(reliq("export", "-").stdout) == as_given
    output = (
        "SELECT stdout, stderr FROM reliq_attempts UNION ALL SELECT stdout, stderr FROM reliq_steps"
    )
    rows = reliq.store._database.read(lambda view: view.sql.rows(output))
    assert planted_in(*(bytes(data or b"") for row in rows for data in row)) == set()
    if not reliq.location.startswith("postgres"):
        reliq("backup", "reliq.db.backup")
        stored = [path.read_bytes() for path in reliq.folder.glob("reliq.db*") if path.is_file()]
        assert {word[:4] for word in planted_in(*stored)} == {word[:4] for word in as_given}


def test_live_output_is_masked_and_what_passes_through_is_not(reliq):
    script = """printf 'a SEKRET'; until [ -e go ]; do sleep 0.02; done
                echo 'variable b'; until [ -e end ]; do sleep 0.02; done"""
    running = reliq.start("run", "--record", "--", "sh", "-c", script, env=ENV)

    def so_far():
        return reliq("output", 1, status=None).out

    assert wait_until(so_far) == "a "
    (reliq.folder / "go").touch()
    wait_until(lambda: so_far() == "a *** b\n")
    (reliq.folder / "end").touch()
    assert running.communicate()[0] == b"a SEKRETvariable b\n"
    assert so_far() == "a SEKRETvariable b\n"  # It is a success's result.


@pytest.mark.parametrize(
    "call",
    ["reliq retry --name n -- printenv API_TOKEN", "echo API_TOKEN | reliq map --name m printenv"],
)
def test_a_skip_never_gives_a_masked_stdout_as_its_result(reliq, call):
    env, result = ENV | {"CI": "true", "TMPDIR": str(reliq.folder)}, reliq.folder / "result"
    reliq.shell(f"{call} > result", env=env)
    assert result.read_text() == "SEKRETvariable\n"
    assert "--fresh" in reliq.shell(f"{call} > result", env=env, status=1).err
    assert result.read_text() == ""
    shown = reliq("output", 1)
    assert (shown.out, "in place of a secret" in shown.err) == ("***\n", True)


def test_a_skipped_step_gives_its_exact_result_or_none(reliq):
    script = 'token=$(reliq step t -- printenv API_TOKEN) && echo "$token" >> seen; false'
    words = ("retry", "--name", "n", "--retries", 1, "--interval", 0, "--", "sh", "-c", script)
    (temporary := reliq.folder / "runner").mkdir()
    env = ENV | {"CI": "true", "TMPDIR": str(temporary)}
    reliq(*words, env=env, status=1)
    assert planted_in(reliq("export", "-").stdout) == set()
    shutil.rmtree(temporary)
    temporary.mkdir()
    assert "the same call with --from-step t" in reliq(*words, env=env, status=1).err
    assert (reliq.folder / "seen").read_text() == "SEKRETvariable\n" * 2


def test_the_stdout_of_a_schedule_is_a_log(reliq):
    reliq("schedule", "set", "s", "@yearly", "--mask", "OWN", "--", "printenv", "OWN")
    reliq("schedule", "run", "s")
    reliq("worker", "--drain", env=ENV)
    assert reliq("output", 1).out == "***\n"


def test_a_secret_that_a_script_announces_is_masked_in_its_steps(reliq):
    script = """echo ::add-mask::SEKRET"told"
                reliq step s -- sh -c 'echo SEKRET"told" >&2; exit 1'"""
    temporary = {"TMPDIR": str(reliq.folder)}
    reliq("retry", "--name", "n", "--retries", 0, "--", "sh", "-c", script, status=1, env=temporary)
    assert reliq("output", 1, "--step", "s", "--stderr").out == "***\n"
    assert not list(reliq.folder.glob("reliq-announced-*"))


@pytest.mark.parametrize(
    "call",
    [
        "PASSWORD=$(cat value) reliq step s -- ./leak PASSWORD",
        "CODE=$(cat value) reliq step s --mask CODE -- ./leak CODE",
        "CODE=$(cat value) reliq retry --retries 0 --mask CODE -- ./leak CODE",
        "reliq retry --retries 0 --env-file file -- ./leak PASSWORD",
        "reliq step outer -- sh -c 'PASSWORD=$(cat value) reliq map ./leak ::: PASSWORD'",
    ],
)
@pytest.mark.parametrize("verb", [("retry", "--name", "n"), ("run", "--later")])
def test_a_secret_that_only_an_inner_call_knows_is_masked_around_it(reliq, verb, call):
    (reliq.folder / "value").write_text("SEKRETinner")
    (reliq.folder / "file").write_text("PASSWORD=SEKRETinner")
    reliq.script("leak", 'echo "denied $(printenv $1)" >&2; exit 1')
    reliq.script("job", call)
    temporary = {"TMPDIR": str(reliq.folder)}
    reliq(*verb, "--retries", 0, "--label", "l", "./job", status=None, env=temporary)
    assert "SEKRET" not in reliq("worker", "--drain", env=temporary).err
    assert "denied ***" in reliq("output", 1, "--stderr").out
    assert "SEKRET" not in reliq("export").out
    assert not list(reliq.folder.glob("reliq-announced-*"))


def test_an_inner_call_writes_down_only_the_secrets_that_are_news(reliq):
    reliq.script("item", "printenv API_TOKEN NEW_TOKEN")
    inner = "NEW_TOKEN=SEKRETnew reliq map -j 1 ./item ::: a b c > /dev/null"
    reliq.script("job", f"{inner}; cat reliq-announced-* > told")
    reliq.shell("reliq retry --name n ./job", env=ENV | {"TMPDIR": str(reliq.folder)})
    assert (reliq.folder / "told").read_text() == "SEKRETnew\n"


def test_what_a_command_leaves_running_writes_no_secret_for_it(reliq):
    late = "until [ -e go ]; do sleep 0.02; done; reliq retry printenv API_TOKEN; touch ended"
    env = ENV | {"TMPDIR": str(reliq.folder)}
    reliq("retry", "sh", "-c", f"({late}) > /dev/null 2>&1 &", env=env)
    (reliq.folder / "go").touch()
    wait_until((reliq.folder / "ended").exists)
    assert not list(reliq.folder.glob("reliq-announced-*"))


def test_a_secret_that_a_python_handler_announces_is_masked_in_its_steps(reliq):
    (reliq.folder / "jobs.py").write_text(
        "import os\n"
        "def job(message):\n"
        "    print('::add-mask::SEKRET' + 'told')\n"
        "    env = f'RELIQ_RECEIPT={message.receipt} RELIQ_ID={message.id}'\n"
        '    os.system(f\'{env} reliq step s -- sh -c "echo SEKRET"told" >&2"\')\n'
    )
    reliq("enqueue", "q", "body")
    temporary = {"TMPDIR": str(reliq.folder)}
    reliq("worker", "q", "--handler", "python:jobs:job", "--until-empty", env=temporary)
    assert reliq("output", 1, "--step", "s", "--stderr").out == "***\n"
    assert not list(reliq.folder.glob("reliq-announced-*"))


def test_a_follower_gets_no_byte_twice_when_the_exact_stdout_arrives(reliq_on_each):
    reliq = reliq_on_each
    script = 'echo "a $API_TOKEN"; until [ -e end ]; do sleep 0.02; done; echo b'
    reliq("run", "--later", "--", "sh", "-c", script, env=ENV)
    worker, follower = reliq.start("worker", "--drain"), reliq.start("output", 1, "--follow")
    assert follower.stdout.readline() == b"a ***\n"
    (reliq.folder / "end").touch()
    assert (follower.stdout.read(), worker.wait()) == (b"b\n", 0)


def test_a_line_of_shell_given_as_the_program_stays_out_of_the_notice(reliq):
    reliq("run", "--later", "--retries", 0, "--dead-to", "dead", "curl --user me:SEKRETword")
    reliq("worker", "--drain")
    (notice,) = reliq.store.receive("dead")
    assert (b"curl" in notice.body, b"SEKRET" in notice.body) == (True, False)


def test_config_hides_a_token_that_stands_for_a_user(inside):
    inside("queue", "set", "q", "--handler", "git push https://0123456789abcdef@localhost/repo")
    assert "git push https://***@localhost/repo" in inside("config").out
