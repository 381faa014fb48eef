"""Judges the evidence against the guarantees. It imports nothing of reliq's."""

import json
from collections import Counter, defaultdict
from itertools import groupby

_MAY_HAVE_HAPPENED = (0, 6, -9)
_NEVER_RAN = (2, 126, 127)


def check(evidence):
    """The breaches, as {guarantee: [what was seen]}."""
    checker = _Checker(evidence)
    rules = {
        "nothing acknowledged is lost": checker.acknowledged,
        "nothing refused is stored": checker.refused,
        "a key names one message": checker.keys,
        "a group runs in turn": checker.groups,
        "attempts never overlap": checker.overlaps,
        "at-least-once finishes": checker.at_least_once,
        "at-most-once never starts twice": checker.at_most_once,
        "exactly-once books once": checker.exactly_once,
        "commits are all or nothing": checker.commits,
        "compensations follow rollbacks": checker.compensations,
        "a task succeeds once": checker.tasks,
        "no process is left behind": lambda: evidence.left_behind,
        "no call ends in a traceback or a usage error": checker.misfires,
        "doctor is clean": checker.doctor,
    }
    return {name: breaches for name, rule in rules.items() if (breaches := list(rule()))}


def unexercised(evidence, queues):
    """What never succeeded in a long run, whose guarantees then hold for want of a trial."""
    verbs = {verb for verb, _ in evidence.calls}
    verbs -= {verb for verb, told in evidence.calls if told.status == 0} | {"worker"}
    idle = set(queues) - {message.queue for message in evidence.messages if message.state == "done"}
    return sorted(verbs | idle)


class _Checker:
    def __init__(self, evidence):
        self.seen = evidence
        self.by_id = {message.id: message for message in evidence.messages}
        self.copies = Counter(message.name for message in evidence.messages)
        self.noted = Counter((note.event, note.name) for note in evidence.notes)
        self.booked = Counter(evidence.books)

    def _in(self, prefix):
        return [message for message in self.seen.messages if message.queue.startswith(prefix)]

    def acknowledged(self):
        for sent in self.seen.sent:
            ids = [int(word) for word in sent.told.out.split()]
            if sent.told.status == 0 and len(ids) != len(sent.names):
                yield f"{sent} printed the wrong number of ids"
            for printed, name in zip(ids, sent.names, strict=False):
                found = self.by_id.get(printed)
                if not found or found.queue != sent.queue or (found.name != name and not sent.key):
                    yield f"{name} was given the id {printed}, under which the store has {found}"
        for message_id, told in self.seen.acks:
            if told.status == 0 and self._state(message_id) != "done":
                yield f"message {message_id} was acknowledged, and is {self._state(message_id)}"
        for name, told in self.seen.commands:
            if told.status == 0 and not self.noted["end", name]:
                yield f"run accepted {name}, which never finished"

    def _state(self, message_id):
        return self.by_id[message_id].state if message_id in self.by_id else "missing"

    def refused(self):
        for sent in self.seen.sent:
            if sent.told.status not in _MAY_HAVE_HAPPENED and self.copies[sent.names[0]]:
                yield f"{sent} is in the store"
        asked = {id for id, told in self.seen.acks if told.status in _MAY_HAVE_HAPPENED}
        for message in self._in("manual"):
            if message.state == "done" and message.id not in asked:
                yield f"{message} was never acknowledged"

    def keys(self):
        by_key = defaultdict(list)
        for sent in self.seen.sent:
            if sent.key:
                by_key[sent.queue, sent.key].append(sent)
        for key, sends in by_key.items():
            names = {sent.names[0] for sent in sends}
            ids = {message.id for message in self._in(key[0]) if message.name in names}
            ids |= {int(word) for sent in sends for word in sent.told.out.split()}
            if len(ids) > 1:
                yield f"{key} has the ids {sorted(ids)}"

    def groups(self):
        group_of = {n: (s.queue, s.group) for s in self.seen.sent if s.group for n in s.names}
        id_of = {message.name: message.id for message in self.seen.messages}
        activity = defaultdict(list)
        for note in self.seen.notes:
            if note.name in group_of:
                activity[group_of[note.name]].append(note.name)
        for group, names in activity.items():
            turns = [name for name, _ in groupby(names)]
            if len(turns) != len(set(turns)):
                yield f"in {group}, turns overlap: {turns}"
            if turns != sorted(turns, key=lambda name: id_of.get(name, 0)):
                yield f"in {group}, turns are not in order of arrival: {turns}"

    def overlaps(self):
        latest = {}
        for event, name, pid in self.seen.notes:
            if event == "start":
                latest[name] = pid
            elif event == "end" and latest[name] != pid:
                yield f"a run of {name} ended after the next had started"

    def at_least_once(self):
        for message in self._in(("least", "exact")):
            if message.state != "done" or not self.noted["end", message.name]:
                yield f"{message} ran to its end {self.noted['end', message.name]} times"

    def at_most_once(self):
        for sent in self.seen.sent:
            for name in sent.names if sent.queue.startswith("most") else ():
                if self.noted["start", name] > 1:
                    yield f"{name} started {self.noted['start', name]} times"
        for message in self._in("most"):
            is_done = message.state == "done" and self.noted["end", message.name]
            if not is_done and message.state != "dead":
                yield f"{message} is neither dead nor run to its end"

    def exactly_once(self):
        replies = Counter(int(json.loads(m.headers)["reliq-request"]) for m in self._in("replies"))
        for message in self._in("exact"):
            counts = self.booked[message.name], replies[message.id]
            if counts != (1, 1):
                yield f"{message} has {counts[0]} bookings and {counts[1]} replies"

    def commits(self):
        for sent in self.seen.sent:
            if {self.copies[name] for name in sent.names} not in ({0}, {1}):
                yield f"of {sent}, the store has {[self.copies[name] for name in sent.names]}"
        published = Counter(m.name for m in self._in("sent") if m.state == "ready")
        for tx in self.seen.transactions:
            parts = [published[f"{tx.name}.0"], published[f"{tx.name}.1"], self.booked[tx.name]]
            allowed = [{0}, {1}] if tx.committed is None else [{int(tx.committed)}]
            if set(parts) not in allowed:
                yield f"{tx} left {parts} of its two messages and its booking"
        takers = Counter(tx.took for tx in self.seen.transactions if self.booked[tx.name])
        for message in self._in("source"):
            if (message.state, takers[message.id]) not in (("done", 1), ("ready", 0)):
                yield f"{message} was taken by {takers[message.id]} committed transactions"

    def compensations(self):
        for tx in self.seen.transactions:
            undo = f"{tx.name}.undo"
            if self.booked[tx.name] and self.noted["start", undo]:
                yield f"{tx} committed, and was compensated"
            if self.noted["staged", undo] and not (self.booked[tx.name] or self.noted["end", undo]):
                yield f"{tx} neither committed nor was compensated"

    def tasks(self):
        successes = Counter(self.seen.task_successes)
        ended, done = set(), set()
        for event, task, _ in self.seen.notes:
            if not task.startswith("task"):
                continue
            if event == "start":
                if task in done:
                    yield f"{task} started after a caller was told that it is done"
            elif event == "end":
                ended.add(task)
            else:
                done.add(task)
                if task not in ended or successes[task] != 1:
                    yield f"{task} was reported done, and has {successes[task]} successes"

    def misfires(self):
        for verb, told in self.seen.calls:
            if "Traceback" in told.err or told.status in _NEVER_RAN:
                yield f"{verb}: {told}"

    def doctor(self):
        if self.seen.doctor.status:
            yield self.seen.doctor.out + self.seen.doctor.err
