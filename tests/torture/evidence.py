"""All that the checker may know: what callers were told, what handlers wrote, and what is left."""

from typing import NamedTuple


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


class Settled(NamedTuple):
    """A transaction, which sends NAME.0 and NAME.1, books NAME, and may compensate as NAME.undo."""

    name: str
    committed: bool | None  # None if its caller never learnt
    took: int | None = None  # a message of the queue `source`


class Note(NamedTuple):
    """A line of the ledger, to which all append, so that their order is known."""

    event: str  # start, end, staged, or told: its caller learnt that it is done for good
    name: str
    pid: str


class Stored(NamedTuple):
    id: int
    queue: str
    state: str
    name: str
    headers: str


class Evidence:
    def __init__(self):
        self.calls: list[tuple[str, Told]] = []  # every one, with its verb
        self.sent: list[Sent] = []
        self.transactions: list[Settled] = []
        self.acks: list[tuple[int, Told]] = []
        self.commands: list[tuple[str, Told]] = []
        self.notes: list[Note] = []
        self.messages: list[Stored] = []
        self.books: list[str] = []
        self.task_successes: list[str] = []
        self.left_behind: list[str] = []
        self.doctor: Told | None = None
