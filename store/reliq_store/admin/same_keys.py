"""Refusing an item whose key is held for another body, as dropping it would lose the change."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

from reliq_store.features.transactions import tx_rows
from reliq_store.model import limits
from reliq_store.model.errors import Conflict
from reliq_store.model.text import quoted
from reliq_store.queue import keys, old_bodies, removal
from reliq_store.queue.drafts import Draft
from reliq_store.storage.unit_of_work import UnitOfWork


class OtherBody(Conflict):
    position: int  # of the item, from 0


def checked(
    change: UnitOfWork, queue: str, chunks: Iterable[Sequence[Draft]], tx: str | None
) -> Iterator[Sequence[Draft]]:
    """Yields each chunk once it has passed. Each must be stored before the next is taken."""
    tx_id = None if tx is None else tx_rows.find(change, tx).id
    last_id = change.sql.last_id("reliq_messages")
    digests: dict[str, bytes] = {}  # Staged messages hold no keys, so those of `tx` are kept here.
    position = 0
    for chunk in chunks:
        wanted = [key for _, key, _, _ in chunk if key]
        if tx is None:
            keys.reserve(change, queue, wanted, [ack_id for *_, ack_id in chunk if ack_id])
            digests.clear()
        holders = keys.key_holders(change, queue, wanted)
        stored = _digests(change, list(holders.values()), tx_id)
        for body, key, _, _ in chunk:
            assert key
            digest, holder = _digest(body), holders.get(key, 0)
            if digests.setdefault(key, digest) != digest:
                raise _refusal(position, key, None)
            if stored.get(holder, digest) != digest and not _has_had(change, holder, body):
                raise _refusal(position, key, holder if holder <= last_id else None)
            position += 1
        yield chunk


def _digest(body: bytes) -> bytes:
    return blake2b(body, digest_size=16).digest()


def _digests(change: UnitOfWork, ids: list[int], tx_id: int | None) -> dict[int, bytes]:
    """But for those that are pruned, or that the transaction finishes, which frees their keys."""
    query = "SELECT id, size, tx_id FROM reliq_messages WHERE id = ANY(?)"
    rows = change.sql.rows(query, (ids,)) if ids else []
    sizes = [(n, size) for n, size, its_tx in rows if tx_id is None or its_tx != tx_id]
    return {
        message_id: _digest(body)
        for portion in removal.portions(sizes, limits.BODY_BYTES)
        for message_id, body in change.bodies(portion).items()
    }


def _has_had(change: UnitOfWork, message_id: int, body: bytes) -> bool:
    return any(old.body == body for old in old_bodies.of_message(change, message_id))


def _refusal(position: int, key: str, holder: int | None) -> OtherBody:
    if holder is None:
        error = OtherBody(
            f"an earlier item has the key {quoted(key)}, with another body",
            remedy="drop one of them, or choose a field that tells them apart",
        )
    else:
        error = OtherBody(
            f"message {holder} has the key {quoted(key)}, with another body",
            remedy="drop the item, or cancel that message if it is not done",
        )
    error.position = position
    return error
