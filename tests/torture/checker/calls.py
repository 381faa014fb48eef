"""The rules for what callers run themselves, and for what is said of it afterwards."""

import json
import re
from collections import Counter, defaultdict

from torture.checker.messages import MessageRules

_RUNS_KEPT = 500
# In a slot: the command that ends as a map's last 50 ms begin, and those of 10 ms that follow.
_MOST_REPEATED = 1 + 50 // 10
_OUTCOMES = {"done": "succeeded", "dead": "failed", "cancelled": "cancelled"}


class CallRules(MessageRules):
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
            elif event == "told":
                done.add(task)
                if task not in ended or successes[task] != 1:
                    yield f"{task} was reported done, and has {successes[task]} successes"

    def locks(self):
        held = [(name, who) for event, name, who in self.seen.notes if event == "holds"]
        last = {each: place for place, each in enumerate(held)}
        holders = defaultdict(set)
        for place, (name, who) in enumerate(held):
            if who not in holders[name] and len(holders[name]) >= int(name.removeprefix("lock")):
                yield f"{who} got {name} while {sorted(holders[name])} held it"
            holders[name].add(who)
            if last[name, who] == place:
                holders[name].remove(who)

    def maps(self):
        for items, told, *_ in self.seen.maps:
            printed = [line.partition(":")[0] for line in told.out.split()]
            if told.status == 0 and printed != items:
                yield f"for {items}, a map printed {printed}"

    def windows(self):
        """It counts commands and reads no clock, as a busy machine only fits fewer in."""
        jobs = {mapped.items[0].partition(".")[0]: mapped.jobs for mapped in self.seen.maps}
        latest, repeated = {}, defaultdict(set)
        for event, item, detail in self.seen.notes:
            if event == "brief":
                if item in latest:
                    guardian, command = latest[item].split(":")
                    repeated[item.partition(".")[0], guardian].add(command)
                latest[item] = detail
        for (name, _), commands in repeated.items():
            if len(commands) > jobs[name] * _MOST_REPEATED:
                yield f"{len(commands)} commands of one call of {name} ran again"

    def at_most_once_items(self):
        for (event, name), count in self.noted.items():
            if event == "start" and name.startswith("mapmost") and count > 1:
                yield f"{name} started {count} times"

    def results(self):
        for items, told, name, _ in self.seen.maps:
            if name in self.seen.files:
                try:
                    rows = list(map(json.loads, self.seen.files[name].splitlines()))
                except ValueError:
                    rows = []
                done = [row["item"] for row in rows if row["status"] == "done"]
                if [row["item"] for row in rows] != items or (told.status == 0 and done != items):
                    yield f"after exit {told.status}, {name} has {self.seen.files[name]!r:.300}"
                elif unrun := [item for item in done if not self.noted["end", item]]:
                    yield f"{name} has {unrun} as done"
            elif name and told.status == 0:
                yield f"{name} is gone"

    def surroundings(self):
        for name, expected, told in self.seen.fed:
            saw = {self.seen.notes[place].detail for place in self.places["saw", name]}
            if saw - {expected}:
                yield f"{name} was given {expected}, and saw {saw}"
            elif told.status == 0 and not self.noted["end", name]:
                yield f"{name} was accepted, and never finished"

    def leaks(self):
        if self.seen.has_saved_value:
            yield "the store has a caller's value in it"

    def _notices_of(self, work):
        return [notice for notice in self.seen.notices if work.words in notice[0]]

    def _dead(self, queue):
        return sum(m.queue == queue and m.state == "dead" for m in self.seen.messages)

    def notices(self):
        for work in self.seen.alerting:
            if work.cause == "deaths":
                continue
            if work.cause in ("death", "schedule"):
                allowed = {min(1, self._dead(work.name) + self._dead(f"schedule/{work.name}"))}
            elif work.cause == "question":
                allowed = {1}
            else:  # A call that is struck, or can't write, may never get as far as giving up.
                allowed = (
                    {1} if work.told.status == 7 and "a notice" not in work.told.err else {0, 1}
                )
            if len(posted := self._notices_of(work)) not in allowed:
                yield f"{work} has {len(posted)} notices"

    def deaths(self):
        for work in (work for work in self.seen.alerting if work.cause == "deaths"):
            titles = [json.loads(body)["title"] for body, _, _ in self._notices_of(work)]
            counts = (re.match(r"(\d+) (more )?messages? died", title) for title in titles)
            if sum(int(count[1]) if count else 1 for count in counts) != self._dead(work.name):
                yield f"{self._dead(work.name)} died in {work.name}, which was told as {titles}"

    def deliveries(self):
        for work in self.seen.alerting:
            posted, offers = self._notices_of(work), self.noted["offered", work.name]
            attempts = sum(attempts for _, _, attempts in posted)
            if self.noted["notified", work.name] < len(posted) or offers > attempts:
                yield f"{work} was offered {offers} times, in {attempts} attempts at {posted}"

    def history(self):
        runs = defaultdict(list)
        for job, *run in self.seen.runs:
            runs[job].append(run)
        for name, way, told, met_outage in self.seen.labelled:
            outcomes, ends = [outcome for _, outcome, _ in runs[name]], self.noted["end", name]
            if outcomes not in _possible(way, told, met_outage) or (
                outcomes == ["succeeded"] and not ends
            ):
                yield f"{name}, by {way}, ended {ends} times and got {told}: it has {outcomes}"
        ticks = {m.id: _OUTCOMES.get(m.state) for m in self._in("schedule/every-tick")}
        kept = [(message, outcome) for _, outcome, message in runs["every-tick"] if message]
        ended = {each for each in ticks.items() if each[1]}
        has_all = len(kept) == len(ended) or len(runs["every-tick"]) == _RUNS_KEPT
        if not has_all or len(kept) != len(ended.intersection(kept)):
            yield f"every-tick has {len(kept)} runs, and these differ: {ended ^ set(kept)}"
        for job, each in runs.items():
            if each and each[-1][0] - each[0][0] != len(each) - 1:
                yield f"{job} has gaps among its runs: {each}"


def _possible(way, told, met_outage):
    """The histories that a labelled call may leave."""
    if way in ("run", "later") and told.status == 0:  # It is stored, and so has ended by now.
        return [["succeeded"], ["failed"]]
    if told.status in (0, 7) and not met_outage:
        return [["failed" if told.status else "succeeded"]]
    return [[], *([outcome] for outcome in _OUTCOMES.values())]
