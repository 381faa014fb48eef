"""The worker as one line of the user's crontab, which ends with the service's name."""

import re
import shlex
from contextlib import suppress

from reliq_cli.service.manager import Files, Health, Manager, Service, ask, call
from reliq_store.model.errors import ReliqError


class Cron(Manager):
    kind = "cron"

    @property
    def place(self) -> str:
        return "your crontab"

    def definition(self, service: Service) -> str:
        command = " ".join(map(_quoted, [*service.argv, "--drain", "--single"]))
        return f"* * * * * {command} # {self.name}\n"

    def is_installed(self) -> bool:
        with suppress(ReliqError):  # This host may have no cron, or none for this user.
            return any(map(self._is_own, _read()))
        return False

    def _is_own(self, line: str) -> bool:
        return line.rstrip().endswith(f" # {self.name}") and not line.lstrip().startswith("#")

    def install(self, service: Service) -> None:
        with Files() as files:
            files.write(self.env_file, service.variables, service.account)
            self._put(self.definition(service))

    def uninstall(self) -> None:
        self._put("")
        self.env_file.unlink(missing_ok=True)

    def _put(self, own: str) -> None:
        """Where the line was, as the settings above it apply to it."""
        lines = _read()
        place = next((n for n, line in enumerate(lines) if self._is_own(line)), len(lines))
        after = [line for line in lines[place:] if not self._is_own(line)]
        if (text := "".join([*lines[:place], own, *after])) != "".join(lines):
            call("crontab", "-", stdin=text)

    def health(self) -> Health:
        programs = ask("ps", "-A", "-o", "comm=")
        if programs is None or re.search(r"(?m)(^|/)crond?\s*$", programs):
            return Health("running", survives_reboot=True, survives_logout=True)
        return Health("cron is not running", False, False, "start cron, and have it start at boot")

    def logs(self) -> str:
        return "cron mails them"


def _read() -> list[str]:
    """A failure must not pass for an empty crontab, which would then replace the real one."""
    try:
        text = call("crontab", "-l")
    except ReliqError as error:
        if not re.search(r"no crontab for|can't open '.*': No such file", error.cause):
            raise
        return []
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _quoted(word: str) -> str:
    r"""Cron takes the backslash out of `\%` and `\\`, even in quotes, though BusyBox's doesn't.

    Both agree if each `\%` is outside the quotes, and a quote follows every other backslash.
    """
    pieces = re.findall(r"%|[^%\\]*\\|[^%\\]+", word)
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in pieces)
