"""The worker as a launchd job."""

import os
import plistlib
import re
import time
from pathlib import Path

from reliq_cli.service import manager
from reliq_cli.service.manager import STOP_SECONDS, Files, Health, Manager, Service, ask, call
from reliq_store.model.errors import ReliqError


class Launchd(Manager):
    kind = "launchd"

    @property
    def _path(self) -> Path:
        own = Path.home() / "Library/LaunchAgents"
        return (
            manager.ROOT / "Library/LaunchDaemons" if self.system else own
        ) / f"{self.name}.plist"

    @property
    def _domain(self) -> str:
        return "system" if self.system else f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self.name}"

    @property
    def place(self) -> str:
        return str(self._path)

    def definition(self, service: Service) -> str:
        home = service.account.pw_dir if self.system else Path.home()
        job = {
            "Label": self.name,
            "ProgramArguments": list(service.argv),
            "WorkingDirectory": str(home),
            "StandardErrorPath": f"{home}/Library/Logs/{self.name}.log",
            "KeepAlive": True,
            "RunAtLoad": True,
            "ExitTimeOut": STOP_SECONDS,
        }
        job |= {"UserName": service.account.pw_name} if self.system else {}
        return plistlib.dumps(job).decode()

    def is_installed(self) -> bool:
        return self._path.exists()

    def install(self, service: Service) -> None:
        try:
            with Files() as files:
                files.write(self.env_file, service.variables, service.account)
                files.write(self._path, self.definition(service))
                if files.have_changed:
                    self._unload()
                self._load()
        except ReliqError:
            if self.is_installed():  # The earlier job may have been unloaded.
                ask("launchctl", "bootstrap", self._domain, self.place)
            raise

    def _load(self) -> None:
        call("launchctl", "enable", self._target)
        if self._printed() is None:
            call("launchctl", "bootstrap", self._domain, self.place)

    def _unload(self) -> None:
        """`bootout` may return, or fail, before the job has gone. Until then it can't be loaded."""
        ask("launchctl", "bootout", self._target)
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._printed() is not None:
            if time.monotonic() > deadline:
                raise ReliqError(f"launchd has not stopped {self._target}")
            time.sleep(0.2)

    def _printed(self) -> str | None:
        return ask("launchctl", "print", self._target)

    def uninstall(self) -> None:
        self._unload()
        self._path.unlink()
        self.env_file.unlink(missing_ok=True)

    def health(self) -> Health:
        state = re.search(r"(?m)^\s*state = (.*)", self._printed() or "")
        remedy = None if self.system else "it starts at each login; install it with --system"
        return Health(state[1] if state else "not loaded", self.system, self.system, remedy)

    def logs(self) -> str:
        return str(plistlib.loads(self._path.read_bytes()).get("StandardErrorPath"))
