"""The managers' programs are stand-ins that keep their state in files. Nothing else is on PATH."""

import configparser
import os
import plistlib
import pwd
import re
import shlex
import subprocess
from pathlib import Path
from shutil import which
from types import SimpleNamespace

import pytest

from reliq_cli.commands import service
from reliq_cli.input.crontab import _split_input
from reliq_cli.process.environment import read_env_file
from reliq_cli.service import manager
from reliq_store import Store
from support.command import BIN, wait_until
from support.mail import MailServer
from support.postgres import PASSWORD
from support.tools import missing

ANALYZE = which("systemd-analyze")
ODD = r"""a b%h $HOME ${x} 'c' "d" \% \\ <é> #"""
STAND_INS = {
    "systemctl": """case $2 in
        enable) echo enabled > enabled;; start|restart) echo running > state;;
        disable) : > enabled; : > state;;
        show) echo "SubState=$(cat state)"; echo "UnitFileState=$(cat enabled)";; esac""",
    "loginctl": "case $1 in show-user) cat linger;; *) echo Linger=yes > linger;; esac",
    "launchctl": """case $1 in
        bootstrap) [ ! -e loaded ] && : > loaded;; bootout) rm loaded;;
        print) [ -e loaded ] && echo '\tstate = running';; esac""",
    "crontab": """case $1 in
        -l) cat tab 2>/dev/null || { echo 'no crontab for you' >&2; exit 1; };;
        -) cat > tab;; esac""",
    "ps": "echo init; [ -e no-cron ] || echo cron",
}
EACH = pytest.mark.parametrize("kind", ["systemd", "launchd", "cron"])


@pytest.fixture
def host(inside, tmp_path, monkeypatch, request):
    state, home, bin = tmp_path / "state", tmp_path / f"home {ODD}", tmp_path / f"bin {ODD}"
    for folder in (state, home, bin):
        folder.mkdir()
    for name, body in STAND_INS.items():
        (bin / name).write_text(
            f"""#!/bin/sh
            PATH=/usr/bin:/bin; cd '{state}'; echo "{name} $*" >> calls
            if echo "{name} $*" | grep -qsf refuse; then echo refused >&2; exit 1; fi
            {body}\n"""
        )
        (bin / name).chmod(0o755)
    (bin / "reliq").symlink_to(BIN / "reliq")
    kind = request.node.callspec.params.get("kind") if hasattr(request.node, "callspec") else None
    for name, value in {"PATH": bin, "HOME": home, "RELIQ_DB": home / "jobs.db"}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("XDG_CONFIG_HOME", "SUDO_UID"):
        monkeypatch.delenv(name, raising=False)
    platform = "darwin" if kind == "launchd" else "linux"
    monkeypatch.setattr(service, "sys", SimpleNamespace(platform=platform, argv=[bin / "reliq"]))
    monkeypatch.setattr(service, "START_SECONDS", 0)
    monkeypatch.setattr(manager, "ROOT", tmp_path / "root")

    def install(*options, status=0):
        return inside("service", "install", *["--cron"] * (kind == "cron"), *options, status=status)

    def files():
        found = [*home.rglob("*"), *(tmp_path / "root").rglob("*"), state / "tab"]
        return {p: p.read_text() for p in found if p.is_file() and "jobs.db" not in str(p)}

    def only(ending):
        (path,) = [path for path in files() if path.name.endswith(ending)]
        return path

    return SimpleNamespace(state=state, home=home, install=install, files=files, only=only)


def unit_of(host):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(host.only(".service").read_text())
    return unit


def argv_of(host, kind):
    """As the manager would read it."""
    if kind == "launchd":
        return plistlib.loads(host.only(".plist").read_bytes())["ProgramArguments"]
    if kind == "cron":
        command, stdin = _split_input(host.only("tab").read_text().split("* " * 5)[1].rstrip("\n"))
        assert not stdin
        return ["/bin/sh", "-c", command]
    words = re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', unit_of(host)["Service"]["ExecStart"])
    assert not re.search("[%$]", re.sub(r"%%|\$\$", "", str(words)))
    return [re.sub(r"\\(.)|%(%)|\$(\$)", r"\1\2\3", "".join(word)) for word in words]


@EACH
def test_its_worker_serves_this_store_whatever_is_in_the_paths(host, kind):
    Path(f"env {ODD}").write_text("GREETING=hello\n")
    host.install("-j", 2, "--env-file", f"env {ODD}")
    with Store.open(host.home / "jobs.db") as store:
        store.set_queue("q", handler="/usr/bin/printenv GREETING PATH", retries=0)
        sent = store.enqueue("q", "x")
        with subprocess.Popen(argv_of(host, kind), env={}, cwd="/") as worker:
            try:
                wait_until(lambda: store.get(sent).state in ("done", "dead") or worker.poll())
            finally:
                if kind != "cron":
                    worker.terminate()
        assert worker.returncode == 0
        assert next(store.history(sent)).stdout.decode() == f"hello\n{os.environ['PATH']}\n"


@pytest.mark.parametrize("options", [[], ["--system"]])
def test_systemd_accepts_the_unit(host, options):
    if not ANALYZE:
        missing("systemd-analyze is not installed")
    printed = host.install("--dry-run", *options).out
    assert (host.files(), list(host.state.iterdir()), list(host.home.iterdir())) == ({}, [], [])
    Path("reliq.service").write_text(printed[printed.index("# Written") :])
    checked = subprocess.run([ANALYZE, "verify", "./reliq.service"], capture_output=True, text=True)
    assert (checked.returncode, "reliq.service" in checked.stderr) == (0, False), checked.stderr
    assert {"OOMPolicy=continue", "KillMode=mixed", "Restart=always"} <= set(printed.splitlines())


@EACH
def test_a_second_call_changes_it_in_place_and_uninstall_leaves_the_rest(host, inside, kind):
    def stops():
        return len(re.findall("restart|bootout|crontab -\n", (host.state / "calls").read_text()))

    (host.state / "tab").write_text("# mine\r\n@daily backup # reliq-00000000\n")
    before = host.files()
    inside("service", "status", status=3)
    assert ": running" in host.install().out
    first = host.files()
    host.install()
    assert (host.files(), stops()) == (first, 1)
    host.install("-j", 7)
    assert (host.files().keys(), stops()) == (first.keys(), 2)
    assert re.findall(r"-j (\d)", " ".join(argv_of(host, kind))) == ["7"]
    shown = inside.json("service", "status")
    assert (shown["manager"], shown["survives_logout"]) == (kind, kind != "launchd")
    inside("--db", "other.db", "service", "uninstall", status=3)
    inside("service", "uninstall")
    assert host.files() == before
    inside("service", "status", status=3)


def test_an_edit_of_the_env_file_restarts_it_and_another_manager_replaces_it(host, inside):
    Path("env").touch()
    for moment in (1, 2):
        os.utime("env", (moment, moment))
        host.install("--env-file", "env")
    assert (host.state / "calls").read_text().count("restart") == 2
    assert "removed the earlier service" in host.install("--cron").err
    assert sorted(path.suffixes for path in host.files()) == [[], [".cron", ".env"]]


@pytest.mark.parametrize(
    ("kind", "refused"),
    [
        ("systemd", "systemctl"),
        ("systemd", "restart"),
        ("launchd", "bootstrap"),
        ("cron", "crontab -l"),
        ("cron", "crontab -$"),
    ],
)
def test_a_manager_that_refuses_leaves_the_files_as_they_were(host, kind, refused):
    for jobs in (1, 2):
        before = host.files()
        (host.state / "refuse").write_text(refused)
        assert "failed: refused" in host.install("-j", jobs, status=1).err
        assert host.files() == before
        (host.state / "refuse").unlink()
        host.install()


def test_status_says_what_would_end_it(host, inside):
    (host.state / "refuse").write_text("enable-linger")
    said = host.install().out
    assert (said.count("does NOT survive"), "sudo loginctl enable-linger" in said) == (2, True)
    (host.state / "state").write_text("failed")
    assert ": failed" in inside("service", "status", status=1).out
    (host.state / "no-cron").touch()
    assert "cron is not running" in host.install("--cron", status=1).out


@EACH
@pytest.mark.direct("it adds to the options in the URL")
def test_a_password_goes_only_into_a_private_file(host, inside, kind, monkeypatch, postgres_url):
    url = f"{postgres_url}&password={PASSWORD}"
    monkeypatch.setenv("RELIQ_DB", url)
    monkeypatch.setenv("PGPASSWORD", "hunter2' #")
    said = [host.install("--dry-run"), host.install(), inside("service", "status")]
    assert "hunter2" not in str(said) + (host.state / "calls").read_text()
    (private,) = [path for path, text in host.files().items() if "hunter2" in text]
    assert private.stat().st_mode & 0o777 == 0o600
    saved = read_env_file(str(private))
    assert (saved["RELIQ_DB"], saved["PGPASSWORD"]) == (url, "hunter2' #")
    monkeypatch.setenv("RELIQ_DB", url.replace("hunter2", "changed"))
    inside("service", "uninstall")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_system_service_runs_as_the_stores_owner(host, inside, monkeypatch):
    nobody = pwd.getpwnam("nobody")
    monkeypatch.setenv("SUDO_UID", str(nobody.pw_uid))
    assert "--db" in host.install("--system", status=2).err
    inside("enqueue", "q", "x")
    os.chown(host.home / "jobs.db", nobody.pw_uid, -1)
    host.install("--system")
    assert unit_of(host)["Service"]["User"] == "nobody"
    assert host.only(".env").stat().st_uid == nobody.pw_uid
    assert inside.json("service", "status")["survives_reboot"]
    monkeypatch.setattr(os, "geteuid", lambda: nobody.pw_uid)
    assert "only root" in inside("service", "uninstall", status=2).err
    assert "already serves" in host.install(status=4).err


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--cron", "--system"], "drop"),
        (["--env-file", "gone"], "can't read"),
        (["--env-file", "elsewhere"], "another store"),
        (["--db", "line\nbreak.db"], "can't be given the path"),
    ],
)
def test_bad_input_installs_nothing(host, options, named):
    Path("elsewhere").write_text("RELIQ_DB=other.db\n")
    assert named in host.install(*options, status=2).err
    assert (host.files(), list(host.state.iterdir())) == ({}, [])


def test_the_recipe_for_a_nightly_job_tells_of_its_failure(host, inside):
    page = (Path(__file__).parents[3] / "man/schedules.md").read_text()
    recipe = re.search(r"## Moving a nightly.*?```bash\n(.*?)```", page, re.DOTALL)[1]
    script = Path("backup.sh").resolve()
    script.write_text("#!/bin/sh\necho 'disk full' >&2; exit 2\n")
    script.chmod(0o755)
    (host.state / "tab").write_text(f"0 2 * * * {script}\n")
    with MailServer() as mail, Store.open(host.home / "jobs.db") as store:
        for line in recipe.splitlines():
            if line.startswith("reliq "):
                inside(*(mail.url if "://" in word else word for word in shlex.split(line)[1:]))
            else:
                subprocess.run(["/bin/sh", "-c", line], check=True)
        mail.start()
        (schedule,) = store.schedules()
        inside("schedule", "run", schedule.name)
        with subprocess.Popen(argv_of(host, "systemd"), env={}, cwd="/") as worker:
            try:
                (message,) = wait_until(lambda: mail.messages)
            finally:
                worker.terminate()
    assert (schedule.state, schedule.name[:7]) == ("new", "backup-")
    assert message["Subject"].startswith(f"Schedule {schedule.name} failed on ")
    assert "Error: disk full" in message.get_content()


def test_the_worker_gets_the_variables_that_notices_need(host, inside, monkeypatch):
    inside("defaults", "set", *(f"--notify=env:{name}" for name in ("HERE", "FILED", "UNSET")))
    monkeypatch.setenv("HERE", "json://127.0.0.1/hunter2")
    Path("env").write_text("FILED=json://127.0.0.1\n")
    said = host.install("--env-file", "env")
    assert read_env_file(str(host.only("systemd.env")))["HERE"] == "json://127.0.0.1/hunter2"
    assert re.findall(r"needs (\w+)", said.err) == ["UNSET"]
    assert "hunter2" not in said.out + host.only(".service").read_text()


def test_a_worker_that_exits_as_it_starts_fails_the_install(host, monkeypatch):
    def sleep(seconds):
        (host.state / "state").write_text("auto-restart")

    monkeypatch.setattr(service, "time", SimpleNamespace(monotonic=lambda: 0, sleep=sleep))
    said = host.install(status=1).out
    assert (": auto-restart" in said, "what its logs show" in said) == (True, True)
