"""One command in the guardian's care: its input, its output, and the end of its process group."""

import os
import resource
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from reliq_cli.process import leftovers, spawning
from reliq_cli.process.announcements import Announcements
from reliq_cli.process.groups import Tether, has_live_member, is_out_of_reach, signal_group
from reliq_cli.process.guardian.feed import Feed, SharedFeed, Source
from reliq_cli.process.guardian.launcher import Launcher
from reliq_cli.process.guardian.relay import Interest, Relay
from reliq_cli.process.spawning import NEVER, Cause, EventKind, Exit, Spawn
from reliq_cli.process.tail import Tail
from reliq_store import lazy

with lazy.imports():
    from reliq_cli.process.guardian import informant, interrupt_probe

_TERM_TO_KILL_SECONDS = 2.0
_LINGER_SECONDS = 0.5  # for what a command leaves behind, such as a `tee`, to finish
# A quick command's output waits in its pipes, as each that closed would wake the guardian.
_UNREAD_SECONDS = 0.002
_REPORT_SECONDS = 0.1  # from a command's write until reliq is told of it
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
# For each pipe: the command's descriptors that lead to it, and which of ours it is shown on.
_PIPES: Mapping[spawning.Output, Mapping[tuple[int, ...], int | None]] = {
    spawning.KEEP: {(1,): None, (2,): None},
    spawning.KEEP_AND_SHOW: {(1,): 1, (2,): 2},
    spawning.KEEP_AND_SHOW_STDOUT: {(1,): 1},
    spawning.MERGE_AND_SHOW: {(1, 2): 1},
    spawning.INHERIT: {},
}


class Job:
    def __init__(
        self,
        spawn: Spawn,
        lease_ends: float,
        launcher: Launcher,
        lent: Mapping[int, int],
        shown_on: Mapping[int, int],
        stdin: Source | None = None,
    ) -> None:
        """`shown_on` maps 1 and 2 to the descriptors that take the output which is passed on."""
        self.lease_ends = lease_ends
        self._spawn = spawn
        self._source = None if spawn.spools_stdin is None else stdin
        self.report_at = NEVER
        self.events: list[EventKind] = []  # that reliq has yet to be told of
        self._noted: set[EventKind] = set()
        self._cause: Cause | None = None
        self._code: int | None = None
        self._usage: tuple[int, int] | None = None
        self._kill_at = self._flushed_by = NEVER
        self._feed: Feed | None = None
        self._outputs: dict[int, Relay] = {}  # by the descriptor that each is kept as
        self._open_pipes: dict[int, IO[bytes]] = {}
        theirs: dict[int, int] = {}
        self._announcements = Announcements()
        self._overheard: list[bytes] = []
        self._tether = Tether()
        self._started_at = time.monotonic()  # A launch can return long after it has started.
        try:
            self._make_pipes(theirs, shown_on)
            if self._outputs:
                spawn = spawn._replace(env={**spawn.env, **self._announcements.env})
            # In order, as 3 is the only number that can also be one of ours.
            self.pid = launcher.launch(spawn, dict(sorted({**theirs, **lent}.items())))
            self._tether.attach(self.pid)
        except BaseException:
            self._close()
            raise
        finally:
            for descriptor in set(theirs.values()):
                os.close(descriptor)
        self._ended_at = now = time.monotonic()
        self._times_out_at = now + (spawn.timeout or NEVER)
        self._idle_at = now + (spawn.idle_timeout or NEVER)
        self._read_at = now + _UNREAD_SECONDS if spawn.output == spawning.KEEP else NEVER
        self._printed = 0
        self._is_over = self._had_leftovers = False
        self._interrupt_probe = None
        if spawn.at_terminal:
            with suppress(OSError):  # The command is running, so failing now would orphan it.
                self._interrupt_probe = interrupt_probe.InterruptProbe(self.pid)
        self._got_interrupt = self._was_asked_to_end = False

    def _make_pipes(self, theirs: dict[int, int], shown_on: Mapping[int, int]) -> None:
        spawn = self._spawn
        if self._source:
            self._feed = SharedFeed(self._source, spawn.spools_stdin or 0)
        elif spawn.stdin is not None:
            self._feed = Feed(spawn.stdin)
        if self._feed:
            theirs[0] = self._feed.theirs
            self._feed.advance()
        for numbers, shown in _PIPES[spawn.output].items():
            ours, writable = os.pipe()
            theirs |= dict.fromkeys(numbers, writable)
            output = Relay(ours, shown and shown_on[shown], spawn, numbers[-1])
            self._outputs[numbers[-1]] = output
            output.tail.on_announced = self._announcements.add
            if self._announcements.is_enclosed:
                output.on_data = informant.Informant(spawn).note
        if self._announcements.is_enclosed and 2 not in self._outputs:
            informant.tell_ahead(spawn)
        if spawn.idle_timeout:
            self._announcements.await_touches()

    def _note(self, event: EventKind) -> None:
        if event not in self._noted:
            self._noted.add(event)
            self.events.append(event)

    @property
    def has_output(self) -> bool:
        return any(output.tail.end for output in self._outputs.values())

    def take_news(self, now: float) -> list[tuple[int, bytes, int, list[bytes]]]:
        """Output that is due to be reported, as the arguments of `LiveOutput.add`."""
        tails = {number: output.tail for number, output in self._outputs.items()}
        if now >= self.report_at:
            self.report_at = NEVER
            for tail in tails.values():
                tail.skip_flood(self._spawn.stderr_limit + 1)
            news = [(number, *tail.take_news()) for number, tail in tails.items() if tail.has_news]
            overheard = self._overheard or self._announcements.read()
            return [(n, data, start, tails[n].announced + overheard) for n, start, data in news]
        if self._spawn.is_live and any(tail.has_news for tail in tails.values()):
            self.report_at = min(self.report_at, time.monotonic() + _REPORT_SECONDS)
        return []

    def interests(self) -> list[Interest]:
        outputs = self._outputs.values() if self._read_at == NEVER else ()
        found = [each for output in outputs for each in output.interests()]
        if self._feed and (interest := self._feed.interest()):
            found.append(interest)
        return found

    def _close(self, *, leaves_running: bool = False) -> None:
        if leaves_running:
            self._tether.detach()
        self._tether.close()
        if self._feed:
            self._feed.close()
        for number, output in self._outputs.items():
            if (pipe := output.drain()) and leaves_running:
                is_merged = self._spawn.output == spawning.MERGE_AND_SHOW
                self._open_pipes[1 if is_merged else number] = pipe
            elif pipe:
                pipe.close()
        self._overheard = self._announcements.read() if self.has_output else []
        self._announcements.close()
        if self._spawn.output == spawning.KEEP and not self._spawn.keeps_whole:  # Nobody reads it.
            leftovers.pass_on(self._open_pipes, discard=True)
            self._open_pipes = {}

    def _signal(self, number: int) -> None:
        if not signal_group(self.pid, number) and is_out_of_reach(self.pid):
            self._note("unstoppable")
        signal_group(self.pid, signal.SIGCONT)

    def relay_signal(self, number: int) -> None:
        """One that asks it to end, which is left to the command."""
        self._was_asked_to_end = True
        if not self._is_over:
            self._signal(number)

    def stop(self, cause: Cause, grace: float = _TERM_TO_KILL_SECONDS) -> None:
        self._was_asked_to_end |= cause == spawning.STOPPED
        if self._code is None:
            self._cause = self._cause or cause
            self._kill_at = min(self._kill_at, time.monotonic() + grace)
            self._times_out_at = self._idle_at = NEVER
            self._signal(signal.SIGTERM if grace else signal.SIGKILL)

    def leader_exited(self, code: int, used: resource.struct_rusage) -> None:
        self._code = code
        self._usage = round((used.ru_utime + used.ru_stime) * 1e6), used.ru_maxrss * _MAXRSS_BYTES
        self._got_interrupt = bool(self._interrupt_probe and self._interrupt_probe.saw_interrupt())
        self._times_out_at = self._idle_at = NEVER
        self._ended_at, self._read_at = time.monotonic(), NEVER
        self._kill_at = min(self._kill_at, self._ended_at + _LINGER_SECONDS)
        for output in self._outputs.values():
            output.catch_up()

    def next_deadline(self) -> float:
        if self._is_over:
            return self._flushed_by if self._was_asked_to_end else NEVER
        if self._code is not None:  # Nothing tells of the end of the rest of its group.
            return time.monotonic() + 0.01
        look_at = self._feed.look_at if self._feed else NEVER
        limit = min(self.lease_ends, self._times_out_at, self._idle_at, self._kill_at)
        return min(limit, look_at, self._read_at)

    def check(self, now: float) -> Exit | None:
        """Enforces the deadlines. Returns the result once all is over."""
        if self._source and self._feed and not self._is_over:
            self._feed.advance()
            if self._source.taken:
                self._note("reading")
        if self._spawn.holds and self._outputs[1].is_holding and self._outputs[1].tail.end:
            self._note("holding")
        if not self._is_over:
            self._enforce(now)
        if not self._is_over:
            return None
        if not (self._source or self._open_pipes or self.has_output):
            code, cause, had_leftovers = self._code or 0, self._cause, self._had_leftovers
            return Exit(
                code,
                cause,
                got_interrupt=self._got_interrupt,
                had_leftovers=had_leftovers,
                usage=self._usage,
                span=(self._started_at, self._ended_at),
            )
        # A reader that has stalled must not keep a command that was asked to end from ending.
        if any(each.has_unsent for each in self._outputs.values()) and now < self.next_deadline():
            return None
        return self._exit()

    def _exit(self) -> Exit:
        outputs = self._outputs
        if (self._code or self._cause) and 1 in outputs:
            outputs[1].keep_only_end()
        stdout, stderr = (outputs[n].tail if n in outputs else Tail(0) for n in (1, 2))
        spools = {n: each.spool for n, each in outputs.items() if each.spool and each.tail.end}
        digest = self._source.digest if self._source else None
        ended = Exit(
            self._code or 0,
            self._cause,
            stdout=bytes(stdout.data),
            stderr=bytes(stderr.data),
            offsets=(stdout.start, stderr.start),
            got_interrupt=self._got_interrupt,
            lost_reader=any(output.lost_reader for output in outputs.values()),
            had_leftovers=self._had_leftovers,
            announced=stdout.announced + stderr.announced,
            overheard=self._overheard,
            stdin_read=self._source.taken if self._source else 0,
            stdin_digest=digest.hexdigest() if digest else "",
            usage=self._usage,
            span=(self._started_at, self._ended_at),
            spools={0: self._source.spool, **spools} if self._source else spools,
            open_pipes=self._open_pipes,
        )
        if first := next(iter(outputs.values()), None):
            is_short = first.has_unsent and not ended.status
            return ended._replace(
                stdout_error=first.error or ("its reader stalled" if is_short else None),
                stdout_was_closed=first.was_closed_early,
                stdout_is_held=first.is_holding,
                stdout_shown=first.sent,
            )
        return ended

    def _watch_for_silence(self, now: float, seconds: float) -> None:
        """It is not idle while a slow reader stalls it, or a call inside it holds output back."""
        outputs = self._outputs.values()
        progress = sum(output.tail.end + output.sent for output in outputs)
        if progress > self._printed or any(output.has_unsent for output in outputs):
            self._printed, self._idle_at = progress, now + seconds
        elif now >= self._idle_at:
            self._idle_at = now + seconds - self._announcements.seconds_untouched()
            if now >= self._idle_at:
                self.stop(spawning.IDLE)

    def _enforce(self, now: float) -> None:
        if now >= self._read_at:
            self._read_at = NEVER
        elif self._spawn.idle_timeout and self._idle_at < NEVER:
            self._watch_for_silence(now, self._spawn.idle_timeout)
        if now >= self._times_out_at:
            self.stop(spawning.TIMEOUT)
        if now >= self.lease_ends:
            self.stop(spawning.LEASE_LOST, 0)
            self._kill_at, self.lease_ends = now, NEVER
        must_die = now >= self._kill_at
        if self._spawn.leaves_running and self._code == 0 and self._cause is None:
            if must_die or not any(output.is_open for output in self._outputs.values()):
                self._conclude(now, leaves_running=True)
            return
        if must_die:
            ended_by_itself = self._code is not None and self._cause is None
            self._had_leftovers = ended_by_itself and has_live_member(self.pid)
            self._signal(signal.SIGKILL)
            self._kill_at = NEVER
        if self._code is not None and (must_die or not signal_group(self.pid, 0)):
            if is_out_of_reach(self.pid):
                self._note("unstoppable")
            self._conclude(now)

    def _conclude(self, now: float, *, leaves_running: bool = False) -> None:
        self._is_over, self._flushed_by = True, now + _LINGER_SECONDS
        self._close(leaves_running=leaves_running)

    def kill(self) -> None:
        if not self._is_over:
            signal_group(self.pid, signal.SIGKILL)
            self._announcements.close()

    def reap(self) -> None:
        if self._code is None:
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)
