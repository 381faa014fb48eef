"""The worker as a systemd unit."""

import os
import re
from pathlib import Path

from reliq_cli.service import manager
from reliq_cli.service.manager import STOP_SECONDS, Files, Health, Manager, Service, ask, call
from reliq_store.model.errors import ReliqError

_UNIT = """\
# Written by reliq service install. To add to it, use systemctl edit.
[Unit]
Description=reliq worker for {store}
{network}# Never give up, however long the store is out of reach.
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
{user}Restart=always
RestartSec=5
SyslogIdentifier=reliq
# Only the worker gets SIGTERM, and it lets its jobs finish.
KillMode=mixed
TimeoutStopSec={stop}
# A job that runs out of memory fails alone.
OOMPolicy=continue

[Install]
WantedBy={target}
"""


class Systemd(Manager):
    kind = "systemd"

    @property
    def _path(self) -> Path:
        own = manager.config_home() / "systemd/user"
        return (manager.ROOT / "etc/systemd/system" if self.system else own) / self._unit

    @property
    def _unit(self) -> str:
        return f"{self.name}.service"

    @property
    def _systemctl(self) -> list[str]:
        return ["systemctl", "--system" if self.system else "--user"]

    @property
    def place(self) -> str:
        return str(self._path)

    def definition(self, service: Service) -> str:
        argv = list(service.argv)
        if re.search(r"""["'\\$]""", argv[0]):  # systemd has no way to write these in a program.
            argv = ["/bin/sh", "-c", 'exec "$0" "$@"', *argv]
        network = "Wants=network-online.target\nAfter=network-online.target\n"
        return _UNIT.format(
            store=service.store.replace("%", "%%").rstrip("\\"),
            network=network if self.system else "",
            command=" ".join(map(_quoted, argv)),
            user=f"User={service.account.pw_name}\nWorkingDirectory=-~\n" if self.system else "",
            stop=STOP_SECONDS,
            target="multi-user.target" if self.system else "default.target",
        )

    def is_installed(self) -> bool:
        return self._path.exists()

    def install(self, service: Service) -> None:
        try:
            call(*self._systemctl, "show", "--property=Version")
        except ReliqError as error:
            other = "--cron" if self.system else "--system as root, or --cron"
            raise ReliqError(error.cause, remedy=f"try {other}") from None
        was_installed = self.is_installed()
        try:
            with Files() as files:
                files.write(self.env_file, service.variables, service.account)
                files.write(self._path, self.definition(service))
                call(*self._systemctl, "daemon-reload")
                call(*self._systemctl, "enable", self._unit)
                call(*self._systemctl, "restart" if files.have_changed else "start", self._unit)
        except ReliqError:
            if not was_installed:
                ask(*self._systemctl, "disable", self._unit)
                ask(*self._systemctl, "stop", self._unit)
            ask(*self._systemctl, "daemon-reload")
            raise
        if not (self.system or self._lingers()):  # If this is refused, `health` says so.
            ask("loginctl", "--no-ask-password", "enable-linger", str(os.getuid()))

    def uninstall(self) -> None:
        call(*self._systemctl, "disable", "--now", self._unit)
        self._path.unlink()
        self.env_file.unlink(missing_ok=True)
        call(*self._systemctl, "daemon-reload")

    def health(self) -> Health:
        shown = call(*self._systemctl, "show", "--property=SubState,UnitFileState", self._unit)
        values = dict(line.partition("=")[::2] for line in shown.splitlines())
        is_enabled, stays = values.get("UnitFileState") == "enabled", self.system or self._lingers()
        remedy = None if stays else f"sudo loginctl enable-linger {os.getuid()}"
        if values.get("SubState") != "running":
            remedy = "mend what its logs show, and install it again"
        elif not is_enabled:
            remedy = " ".join([*self._systemctl, "enable", self._unit])
        return Health(values.get("SubState", "unknown"), is_enabled and stays, stays, remedy)

    def _lingers(self) -> bool:
        """Otherwise a user's units run only while that user is logged in."""
        return "=yes" in (ask("loginctl", "show-user", "--property=Linger", str(os.getuid())) or "")

    def logs(self) -> str:
        return f"journalctl {'--unit' if self.system else '--user-unit'} {self.name}"


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./+-]+", word):
        return word
    return '"' + re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", word)) + '"'
