"""The log of the CI job that this process is part of."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.ci.github import GitHub
from reliq_cli.ci.gitlab import GitLab
from reliq_cli.ci.service import Service
from reliq_cli.output.streams import outputs_are_joined
from reliq_cli.process import destination, environment

_SERVICES: dict[str, type[Service]] = {"GITHUB_ACTIONS": GitHub, "GITLAB_CI": GitLab}
_IN_GROUP = "RELIQ_IN_GROUP"


def service() -> Service | None:
    name = environment.ci_service()
    return _SERVICES[name]() if name else None


def _descriptor() -> int | None:
    """For a group's markers. A runner reads two pipes, so only stdout keeps them in its order."""
    if os.environ.get(destination.LOG_VARIABLE) == destination.identity(1):
        return 1
    if outputs_are_joined():  # The script has taken both, as in `$(... 2>&1)`.
        return None
    return 1 if destination.of_stdout() == "log" else 2


def write(log: int, *lines: str) -> None:
    with suppress(OSError), open(log, "wb", closefd=False) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


@contextmanager
def group(service: Service, title: str) -> Iterator[None]:
    log = _descriptor()
    if log is None or (_IN_GROUP in os.environ and not service.groups_nest):
        yield
        return
    write(log, service.group_start(title))
    try:
        with exported(_IN_GROUP, "1"):
            yield
    finally:
        write(log, "", service.group_end())  # The output may have ended inside a line.


@contextmanager
def exported(name: str, value: str) -> Iterator[None]:
    """To the commands of a guardian that starts inside the block."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})
