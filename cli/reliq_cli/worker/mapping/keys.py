"""What a later call knows a map's items by: a key, and a fingerprint of the item's files."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from reliq_cli.input import documents
from reliq_cli.process import input_files
from reliq_cli.process.fingerprinting import file_state
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.template import Template, Word
from reliq_store.features.calls.maps import ROW
from reliq_store.model.fingerprints import FileState, Fingerprint, digest
from reliq_store.model.rows import this_host
from reliq_store.model.text import to_json


def labelled(jobs: Iterator[Job], key_field: str) -> Iterator[Job]:
    for job in jobs:
        job.label = label_of(job.items[0], key_field).encode()
        yield job


def label_of(row: bytes, key_field: str) -> str:
    return documents.as_text(documents.members(row.decode()).get(key_field, "null"))


def keyed(jobs: Iterator[Job], template: Template) -> Iterator[Job]:
    """An item's key is its text and how often that has come. The counts are kept on disk."""
    count = """INSERT INTO seen VALUES (?, 1)
               ON CONFLICT (digest) DO UPDATE SET times = times + 1 RETURNING times"""
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INT) WITHOUT ROWID")
        for job in jobs:
            keys = []
            for item in job.items:
                text = job.label or (_in_any_order(item) if template.has_rows else item)
                name = hashlib.sha256(text).hexdigest()[:32]
                keys.append(f"{name}#{seen.execute(count, (name,)).fetchone()[0]}")
            job.keys, job.works = keys, [Fingerprint()] * len(keys)
            yield job


def _in_any_order(row: bytes) -> bytes:
    """Moving a column changes no row."""
    fields = documents.members(row.decode())
    return to_json(sorted(fields.items())).encode(errors="surrogatepass") if fields else row


def examined(
    jobs: Iterator[Job], template: Template, inputs: Sequence[Word], store: str
) -> Iterator[Job]:
    """`inputs` are those of --input that have a place for the item."""
    host, places = this_host(), [place for word in inputs for place in word.places]

    def work_of(job: Job, item: bytes, number: int) -> Fingerprint:
        path, digests = os.fsdecode(item), None
        if inputs:
            values = template.values(item, places) | {"#": str(number), "%": "*"}
            own = [word.fill(values) for word in inputs]
            if path not in own or os.path.exists(path):  # One that is gone is still done.
                digests = input_files.digests(own, store, may_be_gone=True)
        if job.label:
            digests = {**(digests or {}), ROW: digest(_in_any_order(item))}
        return Fingerprint(
            host=host,
            inputs=digests,
            files=_states([path, *template.paths(item, number)]),
            number=number if "#" in template.places else None,
        )

    for job in jobs:
        job.works = [work_of(job, *each) for each in zip(job.items, job.numbers, strict=True)]
        yield job


def _states(paths: Iterable[str]) -> list[FileState]:
    found = filter(None, map(file_state, dict.fromkeys(paths)))
    return list(dict.fromkeys(f._replace(path=input_files.spelled(f.path)) for f in found))


def as_left(item: bytes, work: Fingerprint) -> Fingerprint | None:
    """For an item that has ended. None if there is nothing to compare later.

    A file that it wrote is its output, which other items may add to. That is left out, unless it is
    the item itself or an --input.
    """
    path, found, inputs = os.fsdecode(item), work.files or [], work.inputs or {}
    files = _states([path, *(file.path for file in found)])
    written = {file.path for file in files if file not in found}
    outputs = written - {input_files.spelled(path), *inputs}
    work = work._replace(
        inputs=work.inputs and {k: v for k, v in inputs.items() if k not in written},
        files=[file for file in files if file.path not in outputs] or None,
    )
    return work if work.files or work.inputs or work.number else None
