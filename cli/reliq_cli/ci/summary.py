"""The wording of a call's annotations, and of its table."""

from collections import Counter
from collections.abc import Iterator

from reliq_cli.ci.cases import Case, Result
from reliq_cli.ci.service import Level
from reliq_cli.output.safety import markdown_cell
from reliq_store.model.text import quoted
from reliq_store.model.times import roughly

_MOST_ROWS = 100  # of each result
_MOST_ANNOTATIONS = 10  # GitHub shows no more of each level, for one step of a workflow.
_HEAD = ("| What | Result | Attempts | Time | Last error |", "|---|---|--:|--:|---|")
_RESULTS: tuple[Result, ...] = ("failed", "flaky", "passed", "skipped")


class Summary:
    def __init__(self) -> None:
        self.counts = Counter[Result]()
        self._rows: list[Case] = []
        self._shown = Counter[Result]()

    def add(self, case: Case) -> None:
        result = case.result
        self.counts[result] += 1
        if (case.kind == "step" or case.failures) and self._shown[result] < _MOST_ROWS:
            self._shown[result] += 1
            self._rows.append(case)

    def annotations(self, call: Case) -> Iterator[tuple[Level, str]]:
        levels: dict[Level, Result] = {"warning": "flaky", "error": "failed"}
        for level, result in levels.items():
            cases = [case for case in self._rows if case.result == result]
            unlisted = self.counts[result] - len(cases)
            if result == "failed" and not call.has_failed:
                # A script may test a step's status, and then nothing has given up.
                cases = [case for case in cases if case.kind != "step" or case.attempts > 1]
            total = len(cases) + unlisted
            if cases and total > _MOST_ANNOTATIONS:
                del cases[_MOST_ANNOTATIONS - 1 :]
            for case in cases:
                part = "" if case.key == call.key else f": {case.kind} {quoted(case.name)}"
                yield level, f"{call.name}{part} {_fate(case)} {case.failures[-1].message}"
            if cases and total > len(cases):
                more = "failed" if result == "failed" else "passed on a retry"
                yield level, f"{call.name}: {total - len(cases):,} more {more}"

    def markdown(self, call: Case) -> list[str]:
        """Empty for a call that simply passed at once."""
        if call.result == "passed" and self.counts.keys() <= {"passed"}:
            return []
        lines = [f"### reliq: {markdown_cell(call.name)} {_heading(call)}"]
        if self.counts:
            counts = (f"{self.counts[each]:,} {each}" for each in _RESULTS if self.counts[each])
            lines += ["", ", ".join(counts) + "."]
        if self._rows:
            lines += ["", *_HEAD, *map(_row, self._rows)]
        if any(self.counts[each] > self._shown[each] == _MOST_ROWS for each in _RESULTS):
            lines += ["", f"Only the first {_MOST_ROWS} of each result are listed."]
        return lines


def _fate(case: Case) -> str:
    if not case.has_failed:
        return f"passed on attempt {case.attempts}, after"
    return f"gave up after {case.attempts} attempts with" if case.attempts > 1 else "failed with"


def _heading(call: Case) -> str:
    if call.failures:
        return f"{_fate(call)} {markdown_cell(call.failures[-1].fault)}"
    return "passed" if call.attempts else "had nothing to run now"


def _row(case: Case) -> str:
    results = {"failed": "**failed**", "skipped": case.why_skipped}
    cells = [
        f"{case.kind} {markdown_cell(case.name)}",
        results.get(case.result, case.result),
        *((f"{case.attempts:,}", roughly(case.seconds)) if case.attempts else ("", "")),
        markdown_cell(case.failures[-1].message) if case.failures else "",
    ]
    return f"| {' | '.join(cells)} |"
