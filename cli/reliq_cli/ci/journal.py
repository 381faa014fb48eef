"""How the calls inside a command hand their cases to the call that reports them.

The store won't do: it keeps only a step's last run, and nothing of an unnamed call. So they append
lines of JSON to a private file, which lasts as long as that call.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.ci import job_log
from reliq_cli.ci.cases import Case, Failure
from reliq_cli.process.environment import JOURNAL


def enclosing() -> str | None:
    """None too for a process that has outlived the call."""
    path = os.environ.get(JOURNAL, "")
    return path if os.path.isfile(path) else None


@contextmanager
def opened() -> Iterator[str]:
    descriptor, path = tempfile.mkstemp(prefix="reliq-cases-")
    os.close(descriptor)
    try:
        with job_log.exported(JOURNAL, path):
            yield path
    finally:
        with suppress(OSError):
            os.unlink(path)


def append(path: str, case: Case) -> None:
    """In one write, as steps run in parallel. It starts its own line, in case one was cut."""
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb", 0) as file:
        file.write(b"\n" + json.dumps(case).encode())


def read(path: str) -> list[Case]:
    """Every step, and the items and commands that have failed at some time."""
    cases: dict[str, Case] = {}
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):
                case = Case(*json.loads(line))
                case = case._replace(failures=[Failure(*each) for each in case.failures])
                if case.key in cases:
                    cases[case.key] = cases[case.key].then(case)
                elif case.kind == "step" or case.failures:
                    cases[case.key] = case
    return list(cases.values())
