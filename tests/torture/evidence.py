"""All that the checker may know: what callers were told, what handlers wrote, and what is left."""

from typing import NamedTuple

# Killed, ended by SIGTERM, or told so: the caller can't know what became of its write.
UNKNOWN = (-9, -15, 143, 6)
SAVED_VALUE = "known-only-to-the-caller"


class Told(NamedTuple):
    status: int  # -9 if it was killed
    out: str
    err: str


class Sent(NamedTuple):
    queue: str
    names: list[str]
    key: str | None
    group: str | None
    told: Told
    needs: tuple[int, ...] = ()


class Settled(NamedTuple):
    """A transaction, which sends NAME.0 and NAME.1, books NAME, and may compensate as NAME.undo."""

    name: str
    committed: bool | None  # None if its caller never learnt
    took: int | None = None  # a message of the queue `source`


class Inserted(NamedTuple):
    """An application's own transaction, which books NAME and puts `rows` in the outbox."""

    name: str
    rows: list[str]
    committed: bool | None


class Revoked(NamedTuple):
    verb: str  # cancel or replay
    id: int
    told: Told


class Script(NamedTuple):
    name: str
    kind: str  # of its second step; see script.sh
    id: int


class Fed(NamedTuple):
    """A call of fed.sh, which notes what it `saw` of its caller's variable and input."""

    name: str
    expected: str
    told: Told


class Mapped(NamedTuple):
    items: list[str]
    told: Told
    results: str | None  # the name of its --results file
    jobs: int


class Answer(NamedTuple):
    script: str
    heard_as: str  # the status that it gives `ask`, and its note
    is_starters: bool  # an approval by whoever started the script, which --other-person refuses
    told: Told


class Alerting(NamedTuple):
    """Work that may earn a notice."""

    name: str  # in its URL
    cause: str  # death, deaths, schedule, giving up or question
    words: str  # in its notices, and no other
    told: Told | None


class Labelled(NamedTuple):
    name: str
    way: str  # retry, run, later or map
    told: Told
    met_outage: bool  # A call that keeps nothing exits 0 even if its success can't be recorded.


class Look(NamedTuple):
    """At the store, before a migration and after each try at it."""

    format: int
    tables: list[str]
    work: list[list] | None  # None if it can't be read
    after: Told | None


class Note(NamedTuple):
    """A line of the ledger, to which all append, so that their order is known.

    Work notes its `start`, that it is `alive`, and its `end`. A caller notes that it was `told`
    that the work is done for good. The handlers have a few more events.
    """

    event: str
    name: str
    detail: str  # the process id; or what was printed, heard or fired


class Stored(NamedTuple):
    id: int
    queue: str
    state: str
    name: str
    headers: str
    attempts: int


class Evidence:
    def __init__(self):
        self.calls: list[tuple[str, Told]] = []  # every one, with its verb
        self.sent: list[Sent] = []
        self.transactions: list[Settled] = []
        self.inserted: list[Inserted] = []
        self.revoked: list[Revoked] = []  # in order, for each message
        self.scripts: list[Script] = []
        self.maps: list[Mapped] = []  # each call
        self.fed: list[Fed] = []
        self.answers: list[Answer] = []
        self.alerting: list[Alerting] = []
        self.labelled: list[Labelled] = []
        self.acks: list[tuple[int, Told]] = []
        self.commands: list[tuple[str, Told]] = []
        self.notes: list[Note] = []
        self.messages: list[Stored] = []
        self.failures: list[tuple[int, str, str]] = []  # message, fault and stderr
        self.notices: list[tuple[str, str, int]] = []  # body, state and attempts
        self.files: dict[str, str] = {}  # those of --results
        self.runs: list[tuple[str, int, str, int | None]] = []  # job, number, outcome and message
        self.has_saved_value = False  # in the store
        self.books: list[str] = []
        self.task_successes: list[str] = []
        self.unfinished: list[str] = []
        self.left_behind: list[str] = []
        self.doctor: Told | None = None
