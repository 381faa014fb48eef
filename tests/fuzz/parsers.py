"""Each parser as a function of one text, with the pieces that its input is made of.

A function may refuse its input, and asserts what must hold of any input that it accepts.
"""

import atexit
import os
import tempfile
from contextlib import redirect_stderr
from functools import cache, partial
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from reliq_cli.console.queries import FILTERS, Query
from reliq_cli.input import cron_variables
from reliq_cli.input.crontab import read_crontab
from reliq_cli.output import streams
from reliq_cli.process.environment import read_env_file
from reliq_cli.process.tail import Tail
from reliq_cli.worker.mapping.template import Template
from reliq_store import NotFound, Store
from reliq_store.model import masking, secrets
from reliq_store.model.errors import InvalidInput
from reliq_store.policy.hiding import Hiding
from reliq_store.reports import selection
from support.rig import Rig

NEXT = "\x1f"  # between the parts of an input, such as the words of a command
ODD = ("é", "\udcff", "\ufeff", "\u2028", "\x85", "²", "٣", "\t", "\r", "\n", "\0", "\\")


class Parser(NamedTuple):
    read: object
    pieces: tuple
    starts: tuple = ("",)  # each leads to another part of the grammar

    def try_on(self, text):
        """Returns whether it was accepted."""
        try:
            self.read(text)
        except (InvalidInput, NotFound):
            return False
        except Exception as error:
            error.add_note(f"The input was {text[:1000]!r}")
            raise
        return True

    def sample(self, random):
        pieces = random.sample(self.pieces, random.randint(1, 8)) + random.sample(ODD, 1)
        return random.choice(self.starts) + "".join(random.choices(pieces, k=random.randint(0, 14)))


def _bytes(text):
    return text.encode(errors="surrogateescape")


def _placeholders(text, **options):
    template = Template(text.replace("\0", "").split(NEXT), **options)  # No argument has a NUL.
    item = b'{"a":"ITEM","":1}' if template.has_rows else b"ITEM/ITEM.ITEM"
    argv = template.argv([item])
    assert len(argv) == len(template.words)
    for word, argument in zip(template.words, argv, strict=True):
        assert argument == word or "{" in word or "}" in word or options.get("placeholder")
    assert (template.file_word is None) == (not list(template.paths(item, 1)))


def _masking(text):
    """Two secrets, and then output. It is masked whole, in two reads, and with its start cut."""
    *known, data = _bytes(text).split(NEXT.encode(), 2)
    known = [secret for secret in known if len(secret) >= 2 and b"*" not in secret]
    whole, taken = masking.mask(data, known)
    assert taken == len(data)
    assert not any(secret in whole for secret in known)
    start, taken = masking.mask(data[: len(data) // 2], known, goes_on=True, in_urls=False)
    rest, _ = masking.mask(data[taken:], known, in_urls=False)
    assert start + rest == masking.mask(data, known, in_urls=False)[0]
    masking.mask(data[len(data) // 2 :], known, is_cut=True, goes_on=True)


def _announcements(text):
    whole, in_reads, data = Tail(1 << 10), Tail(1 << 10), _bytes(text)
    whole.add(data)
    for start in range(0, len(data), size := 7 if len(data) < 1000 else 1000):
        in_reads.add(data[start : start + size])
    assert in_reads.announced == whole.announced or len(data) > 1000


def _secrets(text):
    secrets.of_command({"A_TOKEN": text, "OTHER": text}, [text])
    secrets.spellings.cache_clear()
    secrets.is_secret_name.cache_clear()


def _hiding(text):
    hiding = Hiding(knows_values=False)
    hiding.words(text.split(NEXT))
    for option in ("handler", "http_header", "notify", "alternate"):
        hiding.setting(option, text)
    secrets.program_in([text])
    with redirect_stderr(StringIO()):
        streams.complain(text)


def _crontab(text, system=False):
    crontab = read_crontab(_bytes(text), "ann", system=system)
    lines = [each.line for each in crontab.jobs + crontab.left]
    assert len(set(lines)) == len(lines)
    assert len({job.name for job in crontab.jobs}) == len(crontab.jobs)
    assert all(job.command and job.name.isascii() for job in crontab.jobs)


def _env_file(text):
    with tempfile.TemporaryDirectory() as root:
        (path := Path(root, "etc/environment")).parent.mkdir()
        path.write_bytes(_bytes(text))
        of_cron = cron_variables.of_host(Path(root))
        for name, value in [*of_cron.items(), *read_env_file(str(path)).items()]:
            assert name
            assert "=" not in name
            assert b"\0" not in os.fsencode(name + value)


@cache
def _store():
    """With a dead message, for the filters to be tried on."""
    folder = tempfile.TemporaryDirectory()
    store = Store.open(Path(folder.name, "reliq.db"))
    atexit.register(lambda: (store.close(), folder.cleanup()))
    rig = Rig(store)
    rig.enqueue_command("a", retries=0)
    rig.fail(rig.claim_one(), stderr=b"a 1")
    return store


def _filters(text):
    query = Query.parse(_bytes(text))
    assert Query.parse(query.at("").removeprefix("?").encode()) == query
    query.refuse_others("id", "after", *FILTERS)
    query.number("after")
    selector = query.selector()
    query.words()
    assert selection.count_by(_store()._database, selector, "state").total() <= 1


_WORDS = ("sh", "su", "flock", "-c", "-o", "--", "--command=", "--rcfile", "-/sh", "-/flock", "5")
_COMMAND = (
    *("{", "}", "{}", "{{", "}}", "{a}", "{#}", "{%}", "{/.}", "{//}", "$", "@", "=", "/", " "),
    *("a", "-", "o", NEXT, *(word + NEXT for word in _WORDS)),
)
_PROGRAMS = ("", f"echo{NEXT}", f"sh{NEXT}-c{NEXT}", f"su{NEXT}")
_URLS = (
    *("://", "https://", ":", "@", "/", "?", "&", "#", "=", "'", '"', " ", ";", "$", "-", ".", "1"),
    *("a", "A", "_", "token", "&token=abcdef", "password=", "--token ", "-u ", "Bearer ", NEXT),
)
_CRON = (
    *("*", "* ", " ", "1", "0", "99999999999999999999", "-", "~", "/", ",", "sun", "@daily ", "%"),
    *("\\", "'", '"', "`", "$(", "(", ")", "#", "&", ">", ";", "=", "a", ".", "-n ", "sh -c "),
    *("flock ", "reliq ", "-a ", "worker", "ann ", "\n", "\n@daily a", " * * * * a"),
)
_CRON_STARTS = ("", "0~", "* * * * ", "* * * * * ", "@daily ann ", "A=", "CRON_TZ=", "SHELL=")

PARSERS = {
    "placeholders": Parser(_placeholders, _COMMAND, _PROGRAMS),
    "columns": Parser(partial(_placeholders, has_rows=True), _COMMAND, _PROGRAMS),
    "batches": Parser(partial(_placeholders, placeholder="@", has_batches=True), _COMMAND),
    "masking": Parser(
        _masking,
        ("a", "b", "ab", "aab", "aaaa", NEXT, NEXT, "://", ":", "@", "/", " ", "://a:aaaaaa@"),
        ("", f"aaaaaa{NEXT}abab{NEXT}", f"aabaa{NEXT}baaaab{NEXT}"),
    ),
    "announcements": Parser(_announcements, ("::add-mask::", "::", ":", "\n", "\n", " ", "a", "b")),
    "secrets": Parser(_secrets, _URLS, ("", "https://", "a://a?")),
    "hiding": Parser(_hiding, _URLS, ("", "https://", "a://a?")),
    "crontab": Parser(_crontab, _CRON, _CRON_STARTS),
    "system-crontab": Parser(partial(_crontab, system=True), _CRON, ("@daily ", "@daily ann ")),
    "filters": Parser(
        _filters,
        (*"*?[]!-,=.:/@1aT ", "%00", "%ff", "%", "2h", "dead", "2030-01-31", "9" * 19, "&queue="),
        tuple(f"{name}=" for name in ("id", "after", *FILTERS)),
    ),
    "env-file": Parser(
        _env_file,
        ("A", "1", "=", "export ", " ", "#", " #", "'", '"', "\n", "\r", "\\\n", "\nB=", "$"),
        ("", "A=", 'A="'),
    ),
}
