"""What `reliq inspect` would show, read without starting a process."""

from types import SimpleNamespace

from reliq_store.reports import inspection


def with_history(database, message_id):
    found = database.read(inspection.inspect, message_id)
    return SimpleNamespace(**found._asdict(), history=[*inspection.attempts(database, message_id)])


def inspected(reliq, message_id):
    return with_history(reliq.store._database, message_id)


def history(reliq, message_id):
    return inspected(reliq, message_id).history


def faults(reliq, message_id):
    """One for each attempt; None for one that did not fail."""
    return [attempt.fault for attempt in history(reliq, message_id)]


def state(reliq, message_id):
    return reliq.store.get(message_id).state


def retry_delay(reliq, message_id):
    """Seconds from the end of the last attempt to when the next is due."""
    found = inspected(reliq, message_id)
    return (found.message.due_at - found.history[-1].finished_at) / 1e6
