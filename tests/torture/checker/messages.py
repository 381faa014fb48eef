"""The rules for messages, transactions, scripts and schedules. Each yields its breaches."""

import json
from collections import Counter, defaultdict
from datetime import datetime
from itertools import groupby, pairwise

from torture.evidence import UNKNOWN

MAY_HAVE_HAPPENED = (0, *UNKNOWN)
# With this many runs waiting, as in a long trial on a busy machine, a schedule may miss ticks.
_MOST_MADE_UP = 1000
_NEVER_RAN = (2, 126, 127)
# No handler here earns these. They would blame a message for its worker's trouble.
_UNEARNED = ("spawn", "protocol", "exit:126", "exit:127", "config", "net:error", "python:OSError")


class MessageRules:
    def __init__(self, evidence):
        self.seen = evidence
        self.by_id = {message.id: message for message in evidence.messages}
        self.copies = Counter(message.name for message in evidence.messages)
        self.noted = Counter((note.event, note.name) for note in evidence.notes)
        self.booked = Counter(evidence.books)
        self.places = defaultdict(list)  # in the ledger
        for place, note in enumerate(evidence.notes):
            self.places[note.event, note.name].append(place)
        self.revoked = {each.id for each in evidence.revoked}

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
            if sent.told.status not in MAY_HAVE_HAPPENED and self.copies[sent.names[0]]:
                yield f"{sent} is in the store"
        asked = {id for id, told in self.seen.acks if told.status in MAY_HAVE_HAPPENED}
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
            elif event in ("alive", "end") and latest[name] != pid:
                yield f"a run of {name} went on after the next had started"

    def attempts(self):
        """A URL is left out: a request that a reused connection loses is sent again."""
        messages, counted = self._in(("least", "exact", "children")), Counter()
        for message in messages:
            counted[message.name] += message.attempts  # A second copy breaches another rule.
        for message in messages:
            starts = self.noted["start", message.name]
            if starts > counted[message.name] and not message.queue.endswith("url"):
                yield f"{message} started {starts} times"

    def at_least_once(self):
        for message in self._in(("least", "exact")):
            if message.state == "cancelled" and message.id in self.revoked:
                continue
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

    def revocations(self):
        allowed = defaultdict(lambda: {"done"})
        for verb, message_id, told in self.seen.revoked:
            state = "cancelled" if verb == "cancel" else "done"
            if told.out.split() == [str(message_id)]:
                allowed[message_id] = {state}
            elif told.status in MAY_HAVE_HAPPENED:
                allowed[message_id].add(state)
        for message_id, states in allowed.items():
            if self._state(message_id) not in states:
                yield f"message {message_id} is {self._state(message_id)}, and not one of {states}"

    def kept(self, prefix):
        """Work whose caller was told of its success never starts again, and keeps its output."""
        outputs, told = set(), {}
        for event, name, detail in self.seen.notes:
            if not name.startswith(prefix):
                continue
            if event == "end":
                outputs.add(f"{name}:{detail}")
            elif event == "start" and name in told:
                yield f"{name} started after its caller was told that it is done"
            elif event == "told" and (
                told.setdefault(name, detail) != detail or detail not in outputs
            ):
                yield f"{name} printed {detail}, and first {told[name]}"

    def _scripts(self, kind):
        return [script for script in self.seen.scripts if script.kind == kind]

    def at_most_once_steps(self):
        for script in self._scripts("most"):
            if (starts := self.noted["start", f"{script.name}.most"]) > 1:
                yield f"the step of {script} started {starts} times"

    def undos(self):
        for script in self._scripts("undo"):
            step = f"{script.name}.undoable"
            done = self.places["start", step] + self.places["end", step]
            if done and max(self.places["end", f"{script.name}.undone"], default=0) < max(done):
                yield f"no undo of {script} came after its step"

    def awaits(self):
        states = {message.name: message.state for message in self._in("answers")}
        for script in self._scripts("await"):
            answer = f"{script.name}.answer"
            heard = {self.seen.notes[place].detail for place in self.places["heard", script.name]}
            if heard != {answer} or states.get(answer) != "done":
                yield f"{script} heard {heard}, and its answer is {states.get(answer)}"

    def approvals(self):
        for script in self._scripts("ask"):
            given = [answer for answer in self.seen.answers if answer.script == script.name]
            given = [answer for answer in given if answer.told.status in MAY_HAVE_HAPPENED]
            taken = {answer.heard_as for answer in given if answer.told.status == 0}
            heard = {self.seen.notes[place].detail for place in self.places["heard", script.name]}
            if len(heard | taken) != 1 or not heard <= {answer.heard_as for answer in given}:
                yield f"{script} heard {heard}, and the answers that exited 0 are {taken}"

    def other_persons(self):
        heard = {detail for event, _, detail in self.seen.notes if event == "heard"}
        for answer in self.seen.answers:
            if answer.is_starters and (answer.told.status == 0 or answer.heard_as in heard):
                yield f"{answer} was taken"

    def scripts(self):
        for script in self.seen.scripts:
            has_finished = self._state(script.id) == "done" and self.noted["finished", script.name]
            if script.kind != "undo" and not has_finished:
                yield f"{script} is {self._state(script.id)}"

    def dependencies(self):
        needs = {name: sent.needs for sent in self.seen.sent for name in sent.names}
        for child in self._in("children"):
            parents = [self.by_id[each] for each in needs[child.name] if each in self.by_id]
            starts = self.places["start", child.name]
            if any(parent.state != "done" for parent in parents):
                if starts or child.state != "dead":
                    yield f"{child} started {len(starts)} times, with the parents {parents}"
            elif child.state != "done" or not self.noted["end", child.name]:
                yield f"{child} did not run, though its parents are done"
            elif any(max(self.places["end", p.name], default=0) > starts[0] for p in parents):
                yield f"{child} started before the end of {parents}"

    def ticks(self):
        stored = defaultdict(list)
        for run in self._in(("schedule/every-tick", "schedule/one-at-a-time")):
            headers = json.loads(run.headers)
            stored[headers["reliq-schedule"]].append(headers["reliq-scheduled-at"])
        for name, ticks in stored.items():
            for count, pair in enumerate(pairwise(sorted(map(datetime.fromisoformat, ticks))), 1):
                gap = (pair[1] - pair[0]).total_seconds()
                if gap < 1 or (gap > 1 and name == "every-tick" and count < _MOST_MADE_UP):
                    yield f"{name} has a tick at {pair[0]}, and the next at {pair[1]}"
        for event, name, due in self.seen.notes:
            if event == "due" and len(stored[name]) < _MOST_MADE_UP:
                times = (datetime.fromisoformat(tick).timestamp() for tick in stored[name])
                if int(due) not in times:
                    yield f"{name} has no tick at {due}, though a worker ran after that"
        ran = {(name, tick) for event, name, tick in self.seen.notes if event == "tick"}
        for name, tick in sorted(ran):
            if tick not in stored[name]:
                yield f"the tick {tick} of {name} ran, and is not in the store"
        for tick in stored["every-tick"]:
            if ("every-tick", tick) not in ran:
                yield f"the tick {tick} never ran"

    def outbox(self):
        id_of = {message.name: message.id for message in self.seen.messages}
        for tx in self.seen.inserted:
            parts = [self.booked[tx.name], *(self.copies[row] for row in tx.rows)]
            if set(parts) not in ([{0}, {1}] if tx.committed is None else [{int(tx.committed)}]):
                yield f"{tx} left {parts} of its booking and its messages"
            elif (ids := [id_of.get(row, 0) for row in tx.rows]) != sorted(ids):
                yield f"{tx} became the messages {ids}"

    def shortages(self):
        for message_id, fault, stderr in self.seen.failures:
            if fault in _UNEARNED:
                yield f"message {message_id} was charged with {fault}: {stderr}"

    def misfires(self):
        for verb, told in self.seen.calls:
            if "Traceback" in told.err or told.status in _NEVER_RAN:
                yield f"{verb}: {told}"

    def doctor(self):
        if self.seen.doctor and self.seen.doctor.status:
            yield self.seen.doctor.out + self.seen.doctor.err
