"""The rows that the store keeps and hands out."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypedDict

from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import QUEUED, WAITS_FOR_PARENTS, State
from reliq_store.model.text import to_json
from reliq_store.model.times import END_OF_TIME
from reliq_store.tuples import NamedTuple

# A route says who may claim a message. Any other route is the name of the one host that may.
DATA_ROUTE = ""
ANY_HOST_ROUTE = "*"
CALLER_ROUTE = "!"  # only the `retry` or `map` that made it

# The queue of what `--notify` sends, which is in the condition of the index `reliq_punctual`.
NOTICES = "reliq/notices"
# A row of `reliq_meta`: the store has had a digest. Until then, no commit looks for any.
DIGESTS_IN_USE = "digests"

# For a query of a table with the column `holder`: when that one's lease ends. NULL if it is gone.
HOLDER_EXPIRY = "(SELECT held.expires_at FROM reliq_holders AS held WHERE held.token = holder)"
# For a query of `reliq_messages`: see `queue.bodies`.
BODY = "coalesce(body, (SELECT body FROM reliq_bodies WHERE reliq_bodies.id = reliq_messages.id))"
# Rows of `reliq_meta`: the store has had a lock, a wait, or a wait for a queue. Until then, no
# commit looks for any.
LOCKS_IN_USE, WAITS_IN_USE, AWAITS_IN_USE = "locks", "waits", "awaits"
# The variable that names the owners of the locks that a process is inside.
HELD_LOCKS = "RELIQ_HELD_LOCKS"
# The header of a run or an alert that gives its tick.
SCHEDULED_AT = "reliq-scheduled-at"
# The variable that has the names of `--mask`, so that calls inside a command mask them too.
MASKED_NAMES = "RELIQ_MASK"


def working_folder() -> str:
    """As the shell names it, so that what runs there later follows a symlink such as `current`."""
    logical = os.environ.get("PWD", "")
    with suppress(OSError):
        if logical == os.path.abspath(logical) and os.path.samefile(logical, "."):
            return logical
    try:
        return os.getcwd()
    except FileNotFoundError:
        remedy = "change to one that does"
        raise InvalidInput("the working folder no longer exists", remedy=remedy) from None


def this_host() -> str:
    return os.uname().nodename


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def has_exited(pid: int, space: str) -> bool:
    """Whether a process is known to be gone, as it can be only within this `pid_space`."""
    if space != pid_space():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return _state_of(pid) == b"Z"  # Its parent has yet to wait for it.


def is_suspended(pid: int, space: str) -> bool:
    """Whether a process is known to be stopped, as by Ctrl-Z. It takes Linux's /proc."""
    return space == pid_space() and _state_of(pid) in (b"T", b"t")


def _state_of(pid: int) -> bytes | None:
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as status:
        return status.read().rpartition(b")")[2][1:2]
    return None


@cache
def pid_space() -> str:
    """Containers can share a host's name and a store, but not their pids."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        return f"{boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    return this_host()


def new_token() -> int:
    return int.from_bytes(os.urandom(8)) >> 1


TURN_LOCK_PREFIX = (
    "schedule/"  # of the lock that keeps a schedule's run behind the last one's undos
)
UNKEPT_INPUT = "unkept"  # as the stdin of a stored command: it had some, which could not be saved


class StoredCommand(NamedTuple):
    """What `run` and `once --later` keep, to run it again elsewhere and later."""

    argv: list[str]
    folder: str
    env: dict[str, str]
    env_file: str | None = None
    host: str | None = None  # None: any host
    task: Sequence[str] | None = None  # the id and version that it runs as
    variables: str | None = None  # the path of the file that has its caller's
    stdin: str | None = None  # likewise, for input that is not its message's body

    @classmethod
    def from_json(cls, stored: str) -> "StoredCommand":
        return cls(**json.loads(stored))

    def to_json(self) -> str:
        fields = self._asdict()
        return to_json({k: v for k, v in fields.items() if v or k not in ("variables", "stdin")})

    @property
    def saved_files(self) -> list[str]:
        return [name for name in (self.variables, self.stdin) if name and name != UNKEPT_INPUT]

    def route(self, spans_hosts: bool) -> str:
        return self.host if spans_hosts and self.host else ANY_HOST_ROUTE


class MessageRow:
    """One row of `reliq_messages`. The annotations are its columns, but for `body` and `sender`."""

    id: int
    nonce: int  # random; with the id it makes the uid
    queue: str
    route: str
    state: State
    priority: int
    size: int
    is_reply: int  # 1 for a reply, a notice or an alert, which gets no reply itself
    key: str | None
    ack_id: str | None
    group_name: str | None
    group_id: str | None  # the group may be a rollback's compensations, and have no name
    place: int | None  # in the group, while it is unfinished
    blocked: int  # 1 unless it heads its group
    attempts: int
    failures: int  # retries spent since it was enqueued or replayed
    fault: str | None
    reason: str | None  # why it died, or why it waits
    token: int | None  # of the latest attempt, while its receipt holds
    tx_id: int | None
    handler: str | None  # of the latest attempt, as are the actor and the delivery
    actor: str | None
    delivery: str | None
    alternate: str | None  # the handler that a policy service chose
    policy_request: str | None  # "open" or "taken", until that is answered
    plain_due_at: int | None  # the decision if it never does; None: dead
    earliest_at: int | None  # the floor under its answer
    created_at: int
    queued_at: int  # the TTL counts from here
    started_at: int | None
    # When it is due, or its lease or its wait for an ack ends. A claim with a holder stores none,
    # unless it was extended, and is read with the holder's.
    due_at: int | None
    expires_at: int | None
    finished_at: int | None
    options: str | None  # JSON, as are the next two
    headers: str | None
    command: str | None
    umask: int | None  # of the caller that stored the command
    name: str | None  # by which a later `retry` or `map` finds it
    schedule: str | None  # of which it is a run, or with `is_reply`, an alert
    undo_of: int | None  # the message whose step it undoes
    holder: int | None  # of its claim, while it runs, unless `receive` took it

    def __init__(self, row: Sequence[Any]) -> None:
        self.__dict__ = dict(zip(MESSAGE_COLUMNS, row))  # noqa: B905 (strict costs a fifth more)

    def copy(self) -> "MessageRow":
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        return twin

    @property
    def uid(self) -> str:
        return f"{self.nonce:016x}-{self.id}"

    @property
    def receipt(self) -> str:
        return f"r{self.id}-{self.token:016x}"

    @property
    def effective_ack_id(self) -> str:
        return self.ack_id or self.uid

    @property
    def known_due_at(self) -> int | None:
        """None while only another message can make it due."""
        return None if self.due_at == END_OF_TIME else self.due_at

    @property
    def redelivered(self) -> bool:
        return self.attempts > (0 if self.state in QUEUED else 1)

    @property
    def has_lock(self) -> bool:
        """Only a message's own options can give it one."""
        return self.options is not None and '"lock":' in self.options

    @property
    def is_run(self) -> bool:
        """Of a job: a schedule, or the label in its own options."""
        has_label = self.options is not None and '"label":' in self.options
        return (has_label or self.schedule is not None) and not (self.is_reply or self.undo_of)

    def header_values(self) -> dict[str, str]:
        return json.loads(self.headers) if self.headers else {}

    def stored_command(self) -> StoredCommand | None:
        return StoredCommand.from_json(self.command) if self.command else None


MESSAGE_COLUMNS = tuple(MessageRow.__annotations__)


class Columns(TypedDict, total=False):
    """The columns of a MessageRow that a transition may set."""

    queue: str
    place: int | None
    blocked: int
    attempts: int
    failures: int
    fault: str | None
    reason: str | None
    token: int | None
    tx_id: int | None
    holder: int | None
    handler: str | None
    actor: str | None
    delivery: str | None
    alternate: str | None
    policy_request: str | None
    plain_due_at: int | None
    earliest_at: int | None
    queued_at: int
    started_at: int | None
    due_at: int | None
    expires_at: int | None
    finished_at: int | None


def waiting_for_parents(due_at: int) -> Columns:
    """Those of a scheduled message that would be due then, but for its parents."""
    return {"due_at": END_OF_TIME, "earliest_at": due_at, "reason": WAITS_FOR_PARENTS}


# The views that users query. Unlike the tables, they keep their columns from release to release.
VIEWS = tuple(
    f"reliq_view_{name}"
    for name in ("messages", "attempts", "queues", "transactions", "tasks", "task_runs", "log")
)
