"""`service`: keep a worker running for this store."""

import os
import pwd
import re
import sys
import time
from hashlib import sha256

from reliq_cli import __version__
from reliq_cli.arguments.declarations import Call, command, option, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, parse_slots
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import reports, streams
from reliq_cli.process.environment import read_env_file
from reliq_cli.process.spawning import own_argv
from reliq_cli.service.cron import Cron
from reliq_cli.service.launchd import Launchd
from reliq_cli.service.manager import Health, Manager, Service
from reliq_cli.service.systemd import Systemd
from reliq_store.features.alerts import checks
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.rows import working_folder
from reliq_store.model.text import quoted
from reliq_store.storage.location import is_postgres, locate

START_SECONDS = 5.0
_SAVED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "RELIQ_ALLOW_NETWORK_FS")
_PASSWORD = r"(?<=[^:/]):[^/?]*(?=@)|(?<=password=)[^&]*"
# With these, one URL can mean several stores.
_ADDRESS = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGOPTIONS")


class InstallCall(Call):
    jobs = option("--jobs", "N", "How many at a time.", parse_slots, short="-j", default="1")
    env_file = option("--env-file", "PATH", "NAME=VALUE lines, read when the worker starts.", str)
    system = switch("--system", "As root: start it at boot, as the store's owner.")
    cron = switch("--cron", "A crontab line that drains every minute.")
    dry_run = DRY_RUN


@command(
    "service install",
    examples=[
        "reliq service install -j 4",
        "reliq service install --cron",
        "sudo reliq --db /srv/jobs.db service install --system --env-file /srv/secrets.env",
    ],
)
def install(call: InstallCall) -> int:
    """Keep a worker running for this store.

    It writes a systemd unit, or a launchd job on macOS, and starts it. The worker gets this PATH.
    A second call replaces the options, and restarts the worker only if something has changed.
    """
    if call.system and call.cron:
        raise InvalidInput("a crontab line is one user's", remedy="drop --system or --cron")
    location = locate(call.db)
    own, system, cron = managers = _managers(location)
    manager = cron if call.cron else system if call.system else own
    service = _service(call, location, manager)
    if call.dry_run:
        reports.write_report(
            [f"Would write {manager.env_file}, which only {service.account.pw_name} can read."],
            [f"Would write to {manager.place}:"],
            [manager.definition(service).rstrip()],
        )
        return 0
    _require_root(manager)
    others = [other for other in managers if other is not manager and other.is_installed()]
    if system in others and os.geteuid():
        raise Conflict(f"{system.place} already serves this store", remedy="uninstall it as root")
    if service.account.pw_uid == os.geteuid():  # A store that can't be used is best found now.
        with open_store(call, create=True) as database:
            service = _with_urls(call, service, database.read(checks.urls_in_use))
    manager.install(service)
    for other in others:
        other.uninstall()
        streams.say(f"removed the earlier service from {other.place}")
    deadline = time.monotonic() + START_SECONDS
    if manager is not cron:  # A worker that can't start counts as running until it has exited.
        time.sleep(START_SECONDS / 3)
    while (health := manager.health()).state != "running" and time.monotonic() < deadline:
        time.sleep(0.2)
    return _report(manager, health, service.store)


def _managers(location: str) -> tuple[Manager, Manager, Manager]:
    """Each store has a service of its own, which keeps its name when a password changes."""
    identity = [location]
    if is_postgres(location):
        identity = [re.sub(_PASSWORD, "", location), *(os.getenv(n, "") for n in _ADDRESS)]
    name = "reliq-" + sha256(os.fsencode("\0".join(identity))).hexdigest()[:8]
    native = Launchd if sys.platform == "darwin" else Systemd
    return native(name), native(name, system=True), Cron(name)


def _in_words(location: str) -> str:
    return "a PostgreSQL store" if is_postgres(location) else location


def _require_root(manager: Manager) -> None:
    if manager.system and os.geteuid():
        raise InvalidInput(f"only root can change {manager.place}", remedy="use sudo, with --db")


def _service(call: InstallCall, location: str, manager: Manager) -> Service:
    is_script = os.path.basename(sys.argv[0]) == "reliq"
    argv = [os.path.abspath(sys.argv[0])] if is_script else own_argv("reliq_cli")
    argv += ["worker", "-j", str(call.jobs), "--env-file", str(manager.env_file)]
    # A new release, or an edit of the user's file, changes this text, and so restarts the worker.
    lines = [f"# Written by reliq {__version__} service install."]
    if call.env_file is not None:
        path = os.path.join(working_folder(), call.env_file)
        if locate(read_env_file(path).get("RELIQ_DB", location)) != location:
            raise InvalidInput(f"{path} names another store", remedy="take RELIQ_DB out of it")
        argv += ["--env-file", path]
        lines.append(f"# The other env file was last changed at {os.stat(path).st_mtime_ns}.")
    for word in filter(lambda word: not word.isprintable(), [*argv, _in_words(location)]):
        raise InvalidInput(f"a service can't be given the path {quoted(word)}", remedy="rename it")
    lines += [_env_line(name, value) for name, value in _variables(location).items()]
    return Service(_in_words(location), argv, "\n".join(lines) + "\n", _account(call, location))


def _variables(location: str) -> dict[str, str]:
    saved = {
        name: value
        for name, value in sorted(os.environ.items())
        if name in _SAVED or (name.startswith("PG") and is_postgres(location))
    }
    return saved | {"RELIQ_DB": location}


def _with_urls(call: InstallCall, service: Service, urls: set[str]) -> Service:
    """The worker sends the notices, so it needs the variables of `--notify env:NAME`."""
    given = {} if call.env_file is None else read_env_file(call.env_file)
    lines = []
    for name in (name for name in checks.variables_of(urls) if name not in given):
        if value := os.environ.get(name, "").strip():
            lines.append(_env_line(name, value) + "\n")
        else:
            streams.complain(
                f"--notify needs {name}; set it or put it in --env-file, and install again"
            )
    return service._replace(variables=service.variables + "".join(lines))


def _env_line(name: str, value: str) -> str:
    """As `read_env_file` reads it: a quote ends a value only before a comment or the line's end."""
    for quote in "'\"":
        if value.isprintable() and not re.search(rf"{quote}\s+#", value):
            return f"{name}={quote}{value}{quote}"
    raise InvalidInput(f"the value of {name} can't be written in an env file")


def _account(call: InstallCall, location: str) -> pwd.struct_passwd:
    """Whoever can write a store can run commands as its worker, so that must be no step up."""
    uid, caller = os.geteuid(), os.environ.get("SUDO_UID", "")
    if call.system and is_postgres(location):
        uid = int(caller) if caller.isdecimal() else uid
    elif call.system and os.path.exists(location):
        uid = os.stat(location).st_uid
    elif call.system and caller:
        remedy = "name yours with --db, as sudo changes the home folder"
        raise InvalidInput(f"there is no store at {location}", remedy=remedy)
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        raise InvalidInput(f"the user {uid} has no account here to run a service") from None


def _installed(call: Call) -> list[Manager]:
    location = locate(call.db)
    if found := [manager for manager in _managers(location) if manager.is_installed()]:
        return found
    raise NotFound(
        f"no service is installed for {_in_words(location)}",
        remedy=f"{command_prefix(call)} service install adds one",
    )


def _report(manager: Manager, health: Health, store: str) -> int:
    survives = {"reboot": health.survives_reboot, "logout": health.survives_logout}
    details = [
        ("store", store),
        (manager.kind, manager.place),
        *((event, "survives" if does else "does NOT survive") for event, does in survives.items()),
        ("remedy", health.remedy),
        ("logs", manager.logs()),
    ]
    reports.write_report([f"Service {manager.name}: {health.state}", *reports.fields(details)])
    return 0 if health.state == "running" else 1


class StatusCall(Call):
    json = JSON


@command("service status", examples=["reliq service status"])
def status(call: StatusCall) -> int:
    """Say whether it runs, and will survive a reboot and a logout.

    Exit 1 if it is not running, and 3 if none is installed for this store.
    """
    manager = _installed(call)[0]
    health = manager.health()
    if not call.json:
        return _report(manager, health, _in_words(locate(call.db)))
    about = {"name": manager.name, "manager": manager.kind, "system": manager.system}
    streams.write_json(about | health._asdict())
    return 0 if health.state == "running" else 1


@command("service uninstall", examples=["reliq service uninstall"])
def uninstall(call: Call) -> None:
    """Stop it, and remove what service install wrote.

    The store, its schedules and the rest of the crontab stay.
    """
    managers = _installed(call)
    for manager in managers:
        _require_root(manager)
    for manager in managers:
        manager.uninstall()
        streams.say(f"removed the service {manager.name} from {manager.place}")
