"""A shortage of descriptors, processes, threads or memory, which is never a message's fault."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.process.lack import MEMORY as MEMORY
from reliq_cli.process.lack import SHORT_OF
from reliq_cli.process.lack import THREADS as THREADS
from reliq_cli.process.lack import behind as behind
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome

_MOST_DESCRIPTORS = 10240  # macOS refuses more


def of_descriptors() -> str | None:
    """For after a library call that hides this cause, as name lookups and TLS do."""
    try:
        for descriptor in os.pipe():
            os.close(descriptor)
    except OSError as error:
        return behind(error)
    return None


def outcome(lack: str) -> Outcome:
    """Gives a call back, with no attempt spent."""
    return Outcome(outcomes.UNSTARTED, stderr=lack.encode(errors="replace"))


def reported_in(ending: Outcome) -> str | None:
    """The shortage for which a call was given back, if it was."""
    if ending.kind == outcomes.UNSTARTED and ending.stderr:
        text = ending.stderr.decode(errors="replace").strip()
        return text[max(0, text.find(SHORT_OF)) :]  # without the command's name
    return None


@contextmanager
def more_descriptors() -> Iterator[None]:
    """Raises this process's soft limit. Whatever it starts meanwhile inherits the raised one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
    _set_soft_limit(max(soft, most))
    try:
        yield
    finally:
        _set_soft_limit(soft)


def _set_soft_limit(soft: int) -> None:
    with suppress(OSError, ValueError):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
