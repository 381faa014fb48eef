"""The file of --junit, with reruns as Maven's Surefire writes them.

A map may have millions of cases, so until the end they wait in a database in TMPDIR.
"""

import os
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement, tostring

from reliq_cli.ci.cases import Case, Failure, Result
from reliq_cli.process import result_files
from reliq_store.model.errors import ReliqError

_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


class JUnit:
    def __init__(self, path: str, store: str, suite: str) -> None:
        """A path that can't be written is refused at once."""
        with suppress(OSError):  # A fresh checkout has no folder for reports.
            os.makedirs(os.path.dirname(path), exist_ok=True)
        result_files.check(path, store)
        self._path, self._store, self._suite = path, store, _text(suite)
        self.counts = Counter[Result]()
        self._trouble: sqlite3.Error | None = None
        self._cases = sqlite3.connect("")
        self._cases.execute("CREATE TABLE cases (number INTEGER, xml BLOB)")

    def close(self) -> None:
        self._cases.close()

    def add(self, case: Case, number: int = 0) -> None:
        """They are written in the order of their numbers, and then as they came."""
        self.counts[case.result] += 1
        element = Element("testcase", name=_text(case.name), classname=self._suite)
        element.set("time", f"{case.seconds:.3f}")
        earlier = list(case.failures)
        if case.has_failed:
            last = earlier.pop()
            _add_failure(element, "failure", last).text = _text(last.output)
        elif not case.attempts:
            SubElement(element, "skipped", message=case.why_skipped)
        for failure in earlier:
            tag = "rerunFailure" if case.has_failed else "flakyFailure"
            rerun = _add_failure(element, tag, failure)
            SubElement(rerun, "stackTrace").text = _text(failure.output)
        try:
            self._cases.execute("INSERT INTO cases VALUES (?, ?)", (number, _xml(element)))
        except sqlite3.Error as error:  # The work goes on, and `write` tells.
            self._trouble = error

    def write(self, seconds: float) -> None:
        counts, path = self.counts, self._path
        totals = f'tests="{counts.total()}" failures="{counts["failed"]}" errors="0"'
        totals += f' skipped="{counts["skipped"]}" time="{seconds:.3f}"'
        suite = _xml(Element("testsuite", name=self._suite)).decode().removesuffix(" />\n")
        head = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n{suite} {totals}>\n'
        try:
            if self._trouble:
                raise self._trouble
            with result_files.replacing(path, self._store) as draft, open(draft, "wb") as file:
                file.write(head.encode())
                rows = self._cases.execute("SELECT xml FROM cases ORDER BY number, rowid")
                file.writelines(xml for (xml,) in rows)
                file.write(b"</testsuite>\n</testsuites>\n")
        except sqlite3.Error as error:
            cause = f"can't hold the cases of --junit in TMPDIR: {error}"
            raise ReliqError(cause, remedy="make room there") from None


def _add_failure(case: Element, tag: str, failure: Failure) -> Element:
    return SubElement(case, tag, type=_text(failure.fault), message=_text(failure.message))


def _xml(element: Element) -> bytes:
    return f"{tostring(element, 'unicode')}\n".encode()


def _text(text: str) -> str:
    """XML has no way to write these characters, so they are shown as escapes."""
    return re.sub(_NOT_XML, lambda found: ascii(found[0])[1:-1], text)
