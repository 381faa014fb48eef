import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_cli.input.crontab import MOST_BYTES, MOST_LINES, MOST_VARIABLES, read_crontab
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name
from reliq_store.policy.recurrence import recurrence

CLEAN = """\
# nightly work
TARGET=/srv/backups
0 2 * * * ./backup.sh
CRON_TZ=Europe/Paris
SHELL=/bin/bash
@weekly report%all
"""


def read(text, **options):
    return read_crontab(text.encode(errors="surrogateescape"), "deploy", **options)


def only_job(text, **options):
    (job,) = read(text, **options).jobs
    return job


def test_each_job_has_the_settings_above_it():
    backup, report = read(CLEAN).jobs
    assert (backup.line, backup.when, backup.zone) == (3, "0 2 * * *", None)
    assert (backup.shell, backup.command, backup.stdin) == ("/bin/sh", "./backup.sh", "")
    assert backup.variables == {"TARGET": "/srv/backups"}
    assert (report.line, report.when, report.zone) == (6, "@weekly", "Europe/Paris")
    assert (report.shell, report.command, report.stdin) == ("/bin/bash", "report", "all\n")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t "),
        CLEAN.replace("\n", "\n \t"),
        CLEAN.replace(".sh", ".sh  "),
        CLEAN.replace("nightly", "caf\udce9"),
        CLEAN.replace("=/srv/backups", ' = "/srv/backups" '),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("A = b  c ", "b  c"),
        ("A=' b '", " b "),
        ('"A"=""', ""),
        ("A=$HOME/x:~ # note", "$HOME/x:~ # note"),
        ("A=b='c'%", "b='c'%"),
    ],
)
def test_variables_are_not_expanded(line, value):
    assert only_job(f"{line}\n@daily B=1 true").variables == {"A": value}


@pytest.mark.parametrize(
    ("text", "command", "stdin"),
    [
        (r"date +\%F # note", "date +%F # note", ""),
        (r"cat %one%%100\% \n%", "cat", "one\n\n100% \\n\n"),
        (r"""echo "it's" '\' $(a) # it's 5%in""", """echo "it's" '\\' $(a) # it's 5""", "in\n"),
        (r"echo \! \\%in", "echo \\! \\", "in\n"),
        ("cat%", "cat", ""),
    ],
)
def test_percent_signs_start_the_input(text, command, stdin):
    job = only_job(f"@daily {text}")
    assert (job.command, job.stdin) == (command, stdin)


def test_a_job_gets_crons_environment_and_home():
    plain, moved = read("@daily a\nHOME=/srv\nLOGNAME=root\nPATH=/opt\nA=b\n@daily b").jobs
    usual = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin", "HOME": "/h", "LOGNAME": "deploy"}
    assert plain.environment("/h", {}) == usual
    assert moved.environment("/h", {"A": "c", "SHELL": "sh"}) == usual | {
        "HOME": "/srv",
        "PATH": "/opt",
        "A": "b",
    }
    assert (plain.folder("/h"), moved.folder("/h")) == ("/h", "/srv")


@pytest.mark.parametrize(
    ("line", "reason", "why"),
    [
        ("@reboot deploy start", "reboot", "@reboot"),
        ("@daily root rotate", "other-user", "'root'"),
        ("MAILTO=ops", "mail", "--notify"),
        ("* * * * * deploy reliq worker --drain", "worker", "worker"),
        ("* * * * * deploy sh -c '/opt/reliq --store a.db worker'", "worker", "worker"),
        ("0 25 * * * deploy a", "invalid", "bad hour '25'"),
        ("0 0 L * * deploy a", "invalid", "bad day-of-month 'L'"),
        ("0 0 * * deploy a", "invalid", "bad day-of-week 'deploy'"),
        ("0 0 31 2 * deploy a", "invalid", "never fires"),
        ("every 5m deploy a", "invalid", "bad minute 'every'"),
        ("@daily deploy", "invalid", "no command"),
        ("A='b", "invalid", "matching quote"),
        ("@daily deploy echo '50%' done", "invalid", r"\%"),
        ('@daily deploy tar -cf "$(date +%F).tar" a', "invalid", r"\%"),
        ("@daily deploy a > $(date +%F).log", "invalid", r"\%"),
        ("@daily deploy a `date +%F`", "invalid", r"\%"),
        ("@daily deploy a ${b%.c}", "invalid", r"\%"),
        ("@daily deploy -s a", "invalid", "option '-s'"),
        ("9~3 * * * * deploy a", "invalid", "bad minute '9~3'"),
        ("0 0~24 * * * deploy a", "invalid", "bad hour '0~24'"),
        ("~/0 * * * * deploy a", "invalid", "bad minute '~/0'"),
    ],
)
def test_a_line_that_is_left_says_why(line, reason, why):
    crontab = read(f"\n{line}\n@daily deploy reliq enqueue worker", system=True)
    (left,), (job,) = crontab.left, crontab.jobs
    assert (left.line, left.text, left.reason) == (2, line, reason)
    assert why in left.why
    assert (job.user, job.command) == ("deploy", "reliq enqueue worker")


@pytest.mark.parametrize("line", ["-0 3 * * * a -n", "0 3 * * * -n a -n", "-0 3 * * * -q -n a -n"])
def test_cronies_marks_for_mail_and_logging_are_no_part_of_a_job(line):
    assert only_job(line) == only_job("0 3 * * * a -n")


def test_a_random_field_gets_one_of_its_values_and_keeps_it():
    text = "\n".join(f"~/20 2~4,9 * * mon~fri job {n}" for n in range(60))
    minutes, hours, _, _, days = zip(*(job.when.split() for job in read(text).jobs), strict=True)
    assert set(minutes) <= {f"{first}-59/20" for first in range(20)}
    assert (set(hours), set(days) <= set("12345")) == ({"2,9", "3,9", "4,9"}, True)
    assert read(text) == read(text)


def test_a_range_that_debians_cron_never_ran_is_warned_of():
    assert "Debian" in only_job("0 9 * * sat-sun a").warnings[0]
    assert only_job("0 9 * * 6-7,0-0 a").warnings == ()


def test_jobs_under_an_unknown_zone_are_left():
    crontab = read("CRON_TZ=Mars\n@daily a\nCRON_TZ=''\n@daily b")
    assert [(left.line, "CRON_TZ 'Mars'" in left.why) for left in crontab.left] == [(2, True)]
    assert [(job.command, job.zone) for job in crontab.jobs] == [("b", None)]


@pytest.mark.parametrize(
    ("command", "warned"),
    [
        ("a &", ["background"]),
        ("a& b", ["background"]),
        ("/usr/bin/nohup a >log 2>&1 &", ["background", "nohup"]),
        ("a &>log", ["2>&1"]),
        ("a & b & wait", []),
        (r"""a && b 'x&y' "&" \& >&2 2>&1 <&- >nohup.out # &""", []),
    ],
)
def test_background_work_is_warned_of(command, warned):
    warnings = only_job(f"@daily {command}").warnings
    assert all(word in warning for word, warning in zip(warned, warnings, strict=True))


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("cd /srv && nice -n 10 ./Backup.sh >log", "backup"),
        ("if [ -x /bin/rotate ]; then A=b/c flock -n /run/x.lock /bin/rotate; fi", "rotate"),
        ("python3 '/opt/send mail.py'", "send-mail"),
        (r"[ $(date +\%d) -le 7 ] && perl -e 'sleep 9' && (renew)", "renew"),
        ("日本", "job"),
        ("flock -w 5 /run/l nice -n 10 /opt/sync.sh", "sync"),
        ('bash -xc "cd /srv; mysqldump -uroot -phunter2"', "mysqldump"),
        ("flock /run/l -c 'report --token a/hunter2'", "report"),
    ],
)
def test_a_job_is_named_for_its_program(command, word):
    assert only_job(f"@daily {command}").name.rpartition("-")[0] == word


def test_names_are_distinct_and_outlast_edits_to_other_lines():
    lines = ["@daily a", "@daily a", "@hourly a", "@daily a 1", "@daily a%in"]
    before = {(job.name, job.when, job.command) for job in read("\n".join(lines)).jobs}
    edited = ["A=b", "CRON_TZ=UTC", "@daily a 2", *reversed(lines)]
    after = {(job.name, job.when, job.command) for job in read("\n".join(edited)).jobs}
    assert len({name for name, *_ in before}) == len(lines)
    assert before < after


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"#" * (MOST_BYTES + 1), "1 MiB"),
        (b"\n" * (MOST_LINES + 1), "10,000 lines"),
        (b"".join(b"A%d=\n" % n for n in range(MOST_VARIABLES + 1)), "1,000 variables"),
        (CLEAN.encode("utf-16"), "line 1: .*UTF-8"),
        (CLEAN.replace("\n", "\r").encode(), "line 1: .*carriage return"),
    ],
    ids=["bytes", "lines", "variables", "utf-16", "cr"],
)
def test_what_is_not_a_crontab_is_refused_whole(content, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read_crontab(content, "deploy")


PIECES = st.sampled_from(
    [
        *(bytes([byte]) for byte in b" \t%\\'\"=#&;*/-~,15a\xff\x0c"),
        *(b"deploy ", b"CRON_TZ=", b"SHELL=", b"nohup ", b"reliq ", b"worker", b"\xe2\x80\xa8"),
    ]
)
LINES = st.tuples(
    st.sampled_from([b"", b"A=", b"@daily ", b"* * * * ", b"0 0 1 * * "]),
    st.lists(PIECES, max_size=8).map(b"".join) | st.binary(max_size=8),
).map(b"".join)


@settings(max_examples=150)
@given(st.lists(LINES, max_size=6).map(b"\n".join), st.booleans())
def test_any_bytes_give_usable_jobs_or_one_clear_error(content, system):
    try:
        crontab = read_crontab(content, "deploy", system=system)
    except InvalidInput as error:
        reasons = [str(error)]
    else:
        reasons = [left.why for left in crontab.left]
        assert len({check_name(job.name) for job in crontab.jobs}) == len(crontab.jobs)
        for job in crontab.jobs:
            assert job.command
            assert recurrence(job.when, job.zone or "UTC").next_tick(0)
    assert all(reason.isprintable() for reason in reasons)
