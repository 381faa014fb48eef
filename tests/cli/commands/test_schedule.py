import os
import pwd
import re
import sys
import time
from pathlib import Path

import pytest

from reliq_store.features.workers.punctual import Duties
from reliq_store.model.times import END_OF_TIME
from support.contents import contents
from support.rig import Rig, run_schedule

ACCOUNT = pwd.getpwuid(os.getuid())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["0 0 31 2 *", "--", "true"], "day-of-month"),
        (["61 * * * *", "--", "true"], "minute"),
        (["0 0 0 * * *", "--", "true"], "6 fields"),
        (["@daily", "--tz", "Mars/Base", "--", "true"], "--tz"),
        (["@daily", "--ping", "ftp://x", "--", "true"], "--ping"),
        (["@daily", "--ping", "http://u:pw@127.0.0.1/", "--", "true"], "leave them out"),
        (["@daily", "--await-ack", "--", "true"], "--ack-timeout"),
        (["@daily", "-q", "q", "--", "true"], "either"),
        (["@daily", "-q", "q", "--keep", "1d"], "--keep"),
        (["@daily"], "nothing to do"),
        (["--", "true"], "WHEN"),
        (["0", "2", "--", "true"], "quotes"),
    ],
)
def test_bad_input_is_named_and_creates_nothing(inside, reliq, words, named):
    assert named in inside("schedule", "set", "job", *words, status=2).err
    assert not Path(reliq.location).exists()


def test_a_later_call_changes_only_what_it_names(inside, reliq):
    first = [
        "--tz",
        "Asia/Tokyo",
        "--timeout",
        "1m",
        "--env",
        "A=1",
        "--any-host",
        "--spread",
        "1m",
    ]
    assert str(reliq.folder) in inside("schedule", "set", "job", "@daily", *first, "--", "old").out
    inside("schedule", "set", "job", "--retries", 2, "--unset", "spread", "--", "new", "word")
    inside("schedule", "set", "job", "@hourly", "--env", "B=2")
    table = inside.json("config")["schedules"]["job"]
    assert table.pop("umask")
    assert table == {
        "when": "@hourly",
        "tz": "Asia/Tokyo",
        "command": ["new", "word"],
        "folder": str(reliq.folder),
        "env": {"A": "1", "B": "2", "PATH": os.environ["PATH"]},
        "any-host": True,
        "retries": 2,
        "timeout": "1m",
    }
    assert "when @daily -> @hourly" in inside("log").out


def test_show_gives_the_next_times_across_a_change_of_the_clocks(inside):
    inside("schedule", "set", "job", "30 2 * * *", "--tz", "Europe/Paris", "-q", "q")
    shown = inside.json("schedule", "show", "job", "--from", "2030-03-30T02:00", "--next", 3)
    times = ["2030-03-30T01:30", "2030-03-31T01:00", "2030-04-01T00:30"]
    assert [time[:16] for time in shown["next"]] == times
    inside("schedule", "show", "job", "--from", "soon", status=2)
    inside("schedule", "rename", "other", "new", status=3)
    for verb in ("show", "run", "pause", "resume", "rm"):
        inside("schedule", verb, "other", status=3)


def test_health_shows_in_80_plain_columns_and_in_the_metrics(inside, reliq):
    long_name = "x" * 60
    for name, program in [("good", "true"), ("bad", "false"), (long_name, "true")]:
        reliq.store.set_schedule(name, "0 0 1 1 mon,tue,wed,thu", command=[program])
        run_schedule(reliq.store, name)
    reliq("worker", "--drain")
    reliq.store.pause_schedule(long_name)
    _, bad, good, name, paused = listed = inside("schedule", "list").out.splitlines()
    assert max(map(len, listed)) <= 80
    assert (bad[:5], bad[-2:], good[:6], good[-2:]) == ("! bad", " X", "  good", " .")
    assert (name.strip(), "paused" in paused) == (long_name, True)
    (run,) = inside.json("schedule", "show", "bad")["runs"]
    assert (run["id"], run["outcome"], run["detail"]) == (2, "failed", "exit:1")
    assert "reliq schedule show bad" in inside("status").out
    inside("status", "--check", "-q", "schedule/good")
    metrics = inside("status", "--format", "prometheus").out
    assert 'reliq_schedule_state{schedule="bad",state="failing"} 1' in metrics
    assert 'reliq_schedule_last_success_timestamp_seconds{schedule="bad"} 0' in metrics


def test_the_check_fails_for_a_run_that_hangs_and_show_names_it(inside, reliq):
    rig = Rig(reliq.store)
    rig.now = time.time_ns() // 1000 - 3_600_000_000
    reliq.store.set_schedule("job", "every 5m", command=["true"])
    held = []
    for _ in range(12):
        rig.advance(300)
        started = rig.claim(0, duties=Duties(END_OF_TIME, 1), held=held)
        held += [claim.message for claim in started]
    assert "a run is unfinished 5" in inside("status", "--check", status=1).err
    assert re.search(r"running +1 ", inside("schedule", "show", "job").out)


@pytest.mark.parametrize("flag", ["--ping", "--ping-start", "--ping-fail"])
def test_only_show_secrets_prints_the_secret_part_of_a_ping(inside, flag):
    words = ("job", "@daily", flag, "https://monitor.invalid/secret?k=secret", "-q", "q")
    for shown in (
        inside("schedule", "set", *words, "--json"),
        inside("schedule", "show", "job"),
        inside("schedule", "show", "job", "--json"),
    ):
        assert "monitor.invalid" in shown.out
        assert "secret" not in shown.out
    Path("all.toml").write_text(inside("config").out)
    assert "secret?" not in Path("all.toml").read_text()
    inside("apply", "all.toml")
    assert "/secret?k=secret" in inside("config", "--show-secrets").out


def test_set_and_doctor_tell_of_a_command_that_cannot_start(inside):
    assert "can't start" not in inside("schedule", "set", "job", "@daily", "--", "true").err
    assert "there is no file" in inside("schedule", "set", "job", "--", "./gone.sh").err
    assert "'job' can't start" in inside("doctor").out


def test_config_is_applied_back_exactly_and_all_or_nothing(inside, reliq):
    odd = {"command": ["a\udcff", 'é"\n'], "stdin": bytes(range(256)), "env": {"a b": "\udcfe"}}
    reliq.store.set_schedule("a.b", "@daily", fallback="cat", keep="1d", umask=0o27, **odd)
    reliq.store.set_schedule("c", "every 5m", queue="q", body="x", alert_to="ops", spread=1.5)
    written = inside("config").out
    Path("all.toml").write_text(written)
    assert "nothing to change" in inside("apply", "all.toml").err
    inside("--db", "new.db", "apply", "all.toml")
    assert inside("--db", "new.db", "config").out == written

    before = contents(reliq.store._database)
    Path("c.toml").write_text('[schedules.c]\nwhen = "@hourly"\nqueue = "q"\n')
    assert '- body = "x"' in inside("apply", "c.toml", "--dry-run").out
    for table, named in [
        ('when = "@daily"\ncommand = ["true"]\nawait-ack = true', "--ack-timeout"),
        ('when = "@daily"\ncommand = "true"', "--command"),
        ('when = "@daily"\nqueue = "q"\noverlaps = "skip"', "did you mean overlap"),
        ('queue = "q"', "WHEN"),
    ]:
        Path("bad.toml").write_text(f"{Path('c.toml').read_text()}[schedules.d]\n{table}\n")
        assert named in inside("apply", "bad.toml", status=2).err
    assert contents(reliq.store._database) == before


def test_an_imported_job_is_paused_and_runs_as_under_cron(reliq):
    text = f"MAILTO=root\nA='b c'\n@reboot x\n@daily (pwd; env; cat) > {reliq.folder}/out%in\n"
    assert "Would add 1" in reliq("schedule", "import", "-", "--dry-run", input=text).out
    assert not Path(reliq.location).exists()
    report = reliq("schedule", "import", "-", input=text).out
    assert all(part in report for part in ("line 1: MAILTO", "line 3: @reboot", "schedule resume"))
    again = reliq.json("schedule", "import", "-", input="\ufeff" + text.replace("\n", "\r\n"))
    assert [each["new"] for each in again["schedules"]] == [False]
    (job,) = reliq.store.schedules()
    shown = reliq.json("schedule", "show", job.name)
    assert (shown["state"], shown["missed"], shown["overlap"]) == ("paused", "skip", "allow")
    assert not (reliq.folder / "out").exists()
    reliq("schedule", "run", job.name)
    reliq("worker", "--drain", env={"OF_THE_WORKER": "1"})
    folder, *variables, stdin = (reliq.folder / "out").read_text().splitlines()
    assert (folder, stdin) == (ACCOUNT.pw_dir, "in")
    assert {"A=b c", f"LOGNAME={ACCOUNT.pw_name}"} <= set(variables)
    # Where cron's PATH lacks reliq, its folder is added at the end.
    paths = {"PATH=/usr/bin:/bin", f"PATH=/usr/bin:/bin:{Path(sys.executable).parent}"}
    assert paths & set(variables)
    assert "OF_THE_WORKER=1" not in variables
