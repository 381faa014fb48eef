"""`doctor`: health checks, each with its remedy."""

import textwrap
from collections.abc import Iterator

from reliq_cli.arguments.declarations import Call, command
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import command_prefix
from reliq_cli.output import spans, streams
from reliq_cli.output.safety import one_line
from reliq_store import lazy
from reliq_store.model.findings import DAMAGE, OK, WARNING, Finding

with lazy.imports():
    from reliq_store.admin.doctor import checks

_STYLES = {OK: "green", WARNING: "yellow", DAMAGE: "bold red"}
_LEVEL_WIDTH, _CHECK_WIDTH = 9, 13


class DoctorCall(Call):
    json = JSON


@command("doctor", examples=("reliq doctor", "reliq doctor --db backup.db"))
def doctor(call: DoctorCall) -> int:
    """Check the store for damage, and for work that can't go ahead.

    It changes nothing and starts no handler. It exits 1 only for damage, or if there is no store.
    Handlers are judged in this environment, so run it as your workers are run.
    """

    findings = checks.examine(call.db, command_prefix(call))
    damage = [finding for finding in findings if finding.level == DAMAGE]
    try:
        if call.json:
            streams.write_json({"ok": not damage, "findings": [f._asdict() for f in findings]})
        else:
            spans.write(line for finding in findings for line in _lines(finding, spans.width()))
    except BrokenPipeError:  # `| head` must not turn damage into exit 0.
        streams.abandon_stdout()
    return int(bool(damage))


def _lines(finding: Finding, width: int) -> Iterator[spans.Line]:
    margin = [(" " * (_LEVEL_WIDTH + _CHECK_WIDTH), "")]
    room = max(width - _LEVEL_WIDTH - _CHECK_WIDTH, 20)

    def wrap(text: str) -> list[str]:
        return textwrap.wrap(one_line(text), room, break_long_words=False, break_on_hyphens=False)

    first, *rest = wrap(finding.summary)
    level = (finding.level.ljust(_LEVEL_WIDTH), _STYLES[finding.level])
    yield [level, (finding.check.ljust(_CHECK_WIDTH), "bold"), (first, "")]
    yield from ([*margin, (line, "")] for line in rest)
    if finding.remedy:
        yield from ([*margin, (line, "cyan")] for line in wrap(f"fix: {finding.remedy}"))
