import subprocess
from pathlib import Path
from shutil import which

import pytest

from reliq_cli.input import cron_variables, crontab
from reliq_store.features.schedules import schedule_rows
from support.command import BIN
from support.tools import missing

# .ci/run unpacks Debian's cron here, as installing it would start it.
CRON_ROOTS = (Path(__file__).parents[3] / ".ci/cron", Path("/"))

ENVIRONMENT = """\
# for everyone
PLAIN=host
export QUOTED="a b"
  NOTED=c # note
LITERAL=$HOME/x
LONG=one \\
two
SPACED = no
PATH="/opt/bin:/usr/bin:/bin"
HOME=/tmp
SHELL=/bin/false
LANG=overridden
"""
SEE = (
    r"{{ date +\%Z; pwd; umask; readlink /proc/$$/exe; cat; env; }}"
    " > {0}/part{1} && mv {0}/part{1} {0}/seen/{1}"
)
# Nothing here outlasts its namespaces. Cron's clock starts a second before 02:00 in Tokyo.
BOTH_RUN = """
    set -e
    mount -t tmpfs none /run
    mount -t tmpfs none /var/spool
    mount -t tmpfs none /dev/shm
    mkdir -p /run/upper /run/work /var/spool/cron/crontabs seen
    mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work none /etc
    rm -rf /etc/crontab /etc/cron.d /etc/localtime /etc/default/locale
    mkdir /etc/cron.d
    cp "$1/etc/pam.d/cron" /etc/pam.d/
    cp environment /etc/
    echo LANG=C.UTF-8 > /etc/default/locale
    ln -s /usr/share/zoneinfo/Asia/Tokyo /etc/localtime
    install -m 600 crontab /var/spool/cron/crontabs/root

    env -u TZ faketime -f '@2030-01-07 01:59:59' "$1/usr/sbin/cron" -f &
    export TZ=America/Lima
    reliq schedule import crontab
    until [ -e seen/1 ] && [ -e seen/2 ]; do kill -0 $!; sleep 0.05; done
    mv seen by-cron
    mkdir seen
    for name in $(reliq schedule list --format ids); do reliq schedule run "$name"; done
    reliq worker --drain
"""


def test_a_job_gets_from_reliq_what_it_gets_from_debians_cron(reliq):
    private = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("only root on Linux can make a mount namespace")
    root = next((root for root in CRON_ROOTS if (root / "usr/sbin/cron").exists()), None)
    if not (root and which("faketime")):
        missing("it needs cron and faketime")
    folder = reliq.folder
    (folder / "environment").write_text(ENVIRONMENT)
    (folder / "crontab").write_text(
        f'MAILTO=""\n0 2 * * * {SEE.format(folder, 1)}%first%100\\%\n'
        f"PLAIN = ' crontab'\nHOME={folder}\nSHELL=/bin/bash\nPATH=/bin\nLOGNAME=other\nTZ=UTC\n"
        f"0 2 * * * {SEE.format(folder, 2)}\n"
    )
    (folder / "both.sh").write_text(BOTH_RUN)
    said = reliq.shell(f"exec {' '.join(private)} sh both.sh '{root}'").out
    assert "with times in Asia/Tokyo" in said

    def seen(path):
        lines = path.read_text().replace(f":{BIN}\n", "\n").splitlines()
        return lines[:4], sorted(line for line in lines[4:] if not line.startswith("RELIQ_"))

    for job in "12":
        assert seen(folder / "seen" / job) == seen(folder / "by-cron" / job)
    assert {"first", "100%", "QUOTED=a b", "LANG=C.UTF-8"} <= set(seen(folder / "seen/1")[1])


def test_a_cron_that_sets_no_path_passes_on_the_hosts(tmp_path):
    files = {
        "etc/environment": 'PATH="/snap/bin:/bin"\n',
        "etc/locale.conf": "LANG=fr_FR.UTF-8\n",
        "lib/systemd/system/cron.service": "ExecStart=/usr/sbin/cron -f -P $EXTRA_OPTS\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cron_variables.of_host(tmp_path) == {"PATH": "/snap/bin:/bin", "LANG": "fr_FR.UTF-8"}


@pytest.fixture
def load(inside):
    def load(text, *options):
        Path("tab").write_text(text)
        return inside("schedule", "import", "tab", *options)

    return load


def test_importing_again_applies_the_crontabs_variables_and_keeps_all_else(load, inside, reliq):
    def stored():
        schedule = reliq.store._database.read(schedule_rows.require, "nightly")
        return schedule.definition, schedule.definition.stored_command()

    load("A=old\nGONE=1\nCRON_TZ=Asia/Tokyo\n@daily job\n")
    inside("schedule", "rename", reliq.store.schedules()[0].name, "nightly")
    reliq.store.set_schedule("nightly", "@hourly", env={"MINE": "1"}, timeout="1h")
    reliq.store.resume_schedule("nightly")
    edited = "A=new\nSHELL=/bin/bash\nHOME=/srv\nCRON_TZ=Europe/Paris\n@daily job\n"
    assert "Would update 1" in load(edited, "--dry-run").out
    assert stored()[1].env["A"] == "old"
    assert "Updated 1 schedule, with times in Europe/Paris" in load(edited).out
    definition, command = stored()
    assert [command.env.get(name) for name in ("A", "GONE", "MINE")] == ["new", None, "1"]
    assert (command.argv, command.folder) == (["/bin/bash", "-c", "job"], "/srv")
    assert (definition.recurrence, "timeout" in definition.options) == ("@hourly", True)
    assert "Already there" in load(edited).out
    assert [(each.name, each.state) for each in reliq.store.schedules()] == [("nightly", "new")]


def test_it_names_the_zone_and_each_job_that_cron_tz_moves(load):
    said = load("@daily a\n@daily b\nCRON_TZ=Asia/Tokyo\n@daily c\n", "--tz", "europe/paris")
    assert "times in Europe/Paris" in said.out
    assert "@daily in Asia/Tokyo" in said.out
    assert said.err.count("CRON_TZ moves it from Europe/Paris to Asia/Tokyo") == 1


def test_it_names_the_schedule_that_a_moved_line_leaves_behind(load, reliq):
    load("0 2 * * * backup\n")
    (first,) = reliq.store.schedules()
    assert "same command" not in load("0 2 * * * backup\n0 9 * * * backup\n", "--dry-run").err
    assert f"'{first.name}' has the same command" in load("30 2 * * * backup\n").err


def test_a_job_is_known_under_the_name_that_another_release_gave_it(load, reliq, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(crontab, "_program", lambda tokens: "l")
        load("@daily flock /run/l sync\n" * 2)
    assert "Nothing to add" in load("@daily flock /run/l sync\n" * 2).out
    assert len(reliq.store.schedules()) == 2


def test_its_report_hides_secrets_and_gives_a_warning_once(load):
    said = load("@daily PGPASSWORD=hunter2 a &\n@daily b &\n@reboot c --password hunter2\n")
    assert "hunter2" not in said.out
    assert (said.err.count("background"), "lines 1, 2: '&'" in said.err) == (1, True)


def test_a_file_with_invalid_lines_and_no_job_exits_2(reliq, inside):
    (reliq.folder / "notes").write_text("buy milk\n@reboot true\n")
    assert "is it a crontab?" in inside("schedule", "import", "notes", status=2).err
    (reliq.folder / "notes").write_text("@reboot true\n")
    assert "Nothing to add" in inside("schedule", "import", "notes").out
