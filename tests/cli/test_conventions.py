import errno
import os
import shlex
import stat

RECEIPT = "r1-0000000000000001"
REFUSED = f"""
    enqueue
    enqueue '' x
    enqueue {"q" * 201} x
    enqueue 'a\x1bb' x
    enqueue q x --db ''
    enqueue q x --tx ''
    enqueue q x --file other
    enqueue q --file missing
    enqueue q x --each line
    enqueue q x --stream
    enqueue q --each xml --file /dev/null
    enqueue q --each line --key k
    enqueue q --each csv --group g --group-field g
    enqueue q x --header h={"v" * 65536}
    enqueue q x --header nameless
    enqueue q x --delay 36526d
    enqueue q x --delay soon
    enqueue q x --delay 1s --at 2030-01-01
    enqueue q x --priority 1e3
    enqueue q x --retries many
    enqueue q x --delivery at-most-once --transaction required
    enqueue q x --unknown
    receive q --raw
    receive q -n 0
    receive q -n 2 --body-to got
    receive q --raw --ack --body-to got
    receive q --body-to missing/got
    receive q --lease 0
    ack
    ack nonsense
    nack
    nack 1
    nack {RECEIPT} --snooze 1s --dead
    nack {RECEIPT} --after 1s --dead
    extend {RECEIPT}
    extend 1 1m --quiet
    inspect nonsense
    list --json --format csv
    list --state asleep
    replay
    replay --all --run --dry-run
    cancel
    queue set q --retries 1 --unset retries
    queue set q --unset nonsense
    defaults set
    begin --timeout 0
    commit
    commit ''
    rollback tx-1 --tx tx-2
    tx sql 'DELETE FROM mine'
    session open tx-1
    task mark t --version one
"""


def test_bad_usage_is_one_line_and_exit_2_and_changes_nothing(reliq, inside):
    for line in REFUSED.strip().splitlines():
        done = inside(*shlex.split(line), status=2)
        assert (done.out, done.err.count("\n"), done.err[:7]) == ("", 1, "reliq: "), line
    assert list(reliq.folder.iterdir()) == []


def test_an_empty_variable_is_refused_rather_than_ignored(reliq):
    for name in ("RELIQ_DB", "RELIQ_TX"):
        assert name in reliq("enqueue", "q", "x", env={name: ""}, status=2).err
    assert list(reliq.folder.iterdir()) == []


def test_a_command_that_adds_nothing_creates_no_store(reliq, inside):
    for line in ("list", "queue list", "tx list", "session list", "task list"):
        done = inside(*line.split(), "--json")
        assert (done.out, "no store" in done.err) == ("[]\n", True)
    for line in ("inspect 1", "receive q", "ack 1", "commit tx-1", "enqueue q x --tx tx-1"):
        inside(*line.split(), status=3)
    assert inside("list", "--count", "--quiet").err == ""
    assert list(reliq.folder.iterdir()) == []


def test_the_default_store_is_private_and_ignores_xdg(reliq):
    script = "umask 0; unset RELIQ_DB; reliq enqueue q x"
    reliq.shell(script, env={"XDG_STATE_HOME": str(reliq.folder / "xdg")})
    assert (reliq.folder / ".local/state/reliq/reliq.db").exists()
    assert os.listdir(reliq.folder) == [".local"]
    for path in reliq.folder.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_db_goes_before_or_after_the_command_and_wins_over_the_variable(reliq, inside):
    assert inside("--db", "other.db", "enqueue", "q", "x").out == "1\n"
    assert inside("enqueue", "q", "x", "--db=other.db").out == "2\n"
    assert inside("--db", "other.db", "queue", "list", "--format", "ids").out == "q\n"
    assert not os.path.exists(reliq.location)


def test_a_shortage_that_keeps_a_file_from_being_made_is_no_usage_error(inside, monkeypatch):
    def mkstemp(*_):
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))

    inside("enqueue", "q", "x")
    monkeypatch.setattr("tempfile.mkstemp", mkstemp)
    assert "Too many open files" in inside("export", "all.jsonl", status=1).err
