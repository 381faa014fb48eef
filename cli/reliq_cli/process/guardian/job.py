"""One command in the guardian's care: its input, its output, and the end of its process group."""

import os
import select
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from reliq_cli.process import spawning
from reliq_cli.process.groups import Tether, has_live_member, signal_group
from reliq_cli.process.guardian.interrupt_probe import InterruptProbe
from reliq_cli.process.guardian.launcher import Launcher
from reliq_cli.process.guardian.relay import Interest, Relay
from reliq_cli.process.spawning import Cause, Exit, Spawn
from reliq_cli.process.tail import Tail

NEVER = float("inf")
_TERM_TO_KILL_SECONDS = 2.0
_LINGER_SECONDS = 0.5  # for what a command leaves behind, such as a `tee`, to finish
_REPORT_SECONDS = 0.1  # from a command's write until reliq is told of it
_SHOWN = {spawning.KEEP: (), spawning.KEEP_AND_SHOW: (1, 2), spawning.KEEP_AND_SHOW_STDERR: (2,)}


class Job:
    def __init__(
        self,
        spawn: Spawn,
        lease_ends: float,
        launcher: Launcher,
        lent: Mapping[int, int],
        shown_on: Mapping[int, int],
    ) -> None:
        """`shown_on` maps 1 and 2 to the descriptors that take the output which is passed on."""
        self.lease_ends = lease_ends
        self._keeps_whole = spawn.keeps_whole
        self._is_live = spawn.is_live
        self.report_at = NEVER
        self._cause: Cause | None = None
        self._code: int | None = None
        self._kill_at = self._flushed_by = NEVER
        self._outputs: list[Relay] = []
        self._stdin: int | None = None
        self._unwritten = memoryview(spawn.stdin or b"")
        theirs: dict[int, int] = {}
        self._tether = Tether()
        try:
            self._make_pipes(spawn, theirs, shown_on)
            # In order, as 3 is the only number that can also be one of ours.
            self.pid = launcher.launch(spawn, dict(sorted({**theirs, **lent}.items())))
            self._tether.attach(self.pid)
        except BaseException:
            self._close()
            raise
        finally:
            for descriptor in set(theirs.values()):
                os.close(descriptor)
        self._times_out_at = time.monotonic() + (spawn.timeout or NEVER)
        self._group_is_gone = self._had_leftovers = False
        self._interrupt_probe = None
        if spawn.at_terminal:
            with suppress(OSError):  # The command is running, so failing now would orphan it.
                self._interrupt_probe = InterruptProbe(self.pid)
        self._got_interrupt = self._was_asked_to_end = False
        self._feed()

    def _make_pipes(
        self, spawn: Spawn, theirs: dict[int, int], shown_on: Mapping[int, int]
    ) -> None:
        if spawn.stdin is not None:
            theirs[0], self._stdin = os.pipe()
            if len(spawn.stdin) > select.PIPE_BUF:  # An empty pipe takes that much at once.
                os.set_blocking(self._stdin, False)
        if spawn.output == spawning.MERGE_AND_SHOW:
            ours, theirs[1] = os.pipe()
            theirs[2] = theirs[1]
            self._outputs.append(Relay(ours, spawn.stderr_limit, shown_on[1], spawn))
        elif spawn.output != spawning.INHERIT:
            for number, limit in ((1, spawn.stdout_limit), (2, spawn.stderr_limit)):
                ours, theirs[number] = os.pipe()
                destination = shown_on[number] if number in _SHOWN[spawn.output] else None
                self._outputs.append(Relay(ours, limit, destination, spawn))

    def _by_descriptor(self) -> Iterator[tuple[int, Relay]]:
        """Each stream, with the descriptor that it is kept as."""
        return zip((2, 1), reversed(self._outputs), strict=False)

    @property
    def has_output(self) -> bool:
        outputs = self._outputs
        return bool(outputs and (outputs[0].tail.end or outputs[-1].tail.end))

    def take_news(self, now: float) -> list[tuple[int, bytes, int]]:
        """Output that is due to be reported: each descriptor, its data, and where that starts."""
        if now >= self.report_at:
            self.report_at = NEVER
            for output in self._outputs:
                output.tail.skip_flood()
            news = [(n, *o.tail.take_news()) for n, o in self._by_descriptor() if o.tail.has_news]
            return [(descriptor, data, start) for descriptor, start, data in news]
        if self._is_live and any(output.tail.has_news for output in self._outputs):
            self.report_at = min(self.report_at, time.monotonic() + _REPORT_SECONDS)
        return []

    def take_overflow(self) -> Iterator[tuple[int, bytes]]:
        for descriptor, output in self._by_descriptor():
            if output.overflow:
                yield descriptor, bytes(output.overflow)
                output.overflow.clear()

    def interests(self, *, may_read: bool) -> list[Interest]:
        found: list[Interest] = []
        if self._stdin is not None:
            found.append((self._stdin, select.POLLOUT, self._feed))
        for output in self._outputs if may_read or not self._keeps_whole else ():
            if interest := output.interest():
                found.append(interest)
        return found

    def _feed(self) -> None:
        if self._stdin is None:
            return
        try:
            if self._unwritten:
                self._unwritten = self._unwritten[os.write(self._stdin, self._unwritten) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # A command need not read its input.
            self._unwritten = memoryview(b"")
        if not self._unwritten:
            os.close(self._stdin)
            self._stdin = None

    def _close(self) -> None:
        self._tether.close()
        if self._stdin is not None:
            os.close(self._stdin)
            self._stdin = None
        for output in self._outputs:
            output.drain()

    def relay_signal(self, number: int) -> None:
        """One that asks it to end, which is left to the command."""
        self._was_asked_to_end = True
        if not self._group_is_gone:
            signal_group(self.pid, number)
            signal_group(self.pid, signal.SIGCONT)

    def stop(self, cause: Cause, grace: float = _TERM_TO_KILL_SECONDS) -> None:
        self._was_asked_to_end |= cause == spawning.STOPPED
        if self._code is None:
            self._cause = self._cause or cause
            self._kill_at = min(self._kill_at, time.monotonic() + grace)
            self._times_out_at = NEVER
            signal_group(self.pid, signal.SIGTERM if grace else signal.SIGKILL)
            signal_group(self.pid, signal.SIGCONT)

    def leader_exited(self, code: int) -> None:
        self._code = code
        self._got_interrupt = bool(self._interrupt_probe and self._interrupt_probe.saw_interrupt())
        self._times_out_at = NEVER
        self._kill_at = min(self._kill_at, time.monotonic() + _LINGER_SECONDS)

    def next_deadline(self) -> float:
        if self._group_is_gone:
            return self._flushed_by if self._was_asked_to_end else NEVER
        if self._code is not None:  # Nothing tells of the end of the rest of its group.
            return time.monotonic() + 0.01
        return min(self.lease_ends, self._times_out_at, self._kill_at)

    def check(self, now: float) -> Exit | None:
        """Enforces the deadlines. Returns the result once all is over."""
        if not self._group_is_gone:
            self._enforce(now)
        if not self._group_is_gone:
            return None
        if not self.has_output:
            code, cause, had_leftovers = self._code or 0, self._cause, self._had_leftovers
            return Exit(code, cause, got_interrupt=self._got_interrupt, had_leftovers=had_leftovers)
        # A reader that has stalled must not keep a command that was asked to end from ending.
        if any(output.unsent for output in self._outputs) and now < self.next_deadline():
            return None
        outputs = self._outputs
        tails = {descriptor: output.tail for descriptor, output in self._by_descriptor()}
        stdout, stderr = tails.get(1, Tail(0)), tails.get(2, Tail(0))
        return Exit(
            self._code or 0,
            self._cause,
            stdout=bytes(stdout.data),
            stderr=bytes(stderr.data),
            offsets=(stdout.start, stderr.start),
            got_interrupt=self._got_interrupt,
            stdout_error=outputs[0].error if outputs else None,
            lost_reader=any(output.lost_reader for output in outputs),
            had_leftovers=self._had_leftovers,
            stdout_was_closed=bool(outputs) and outputs[0].was_closed_early,
        )

    def _enforce(self, now: float) -> None:
        if now >= self._times_out_at:
            self.stop(spawning.TIMEOUT)
        if now >= self.lease_ends:
            self.stop(spawning.LEASE_LOST, 0)
            self._kill_at, self.lease_ends = now, NEVER
        must_die = now >= self._kill_at
        if must_die:
            ended_by_itself = self._code is not None and self._cause is None
            self._had_leftovers = ended_by_itself and has_live_member(self.pid)
            self.kill()
            self._kill_at = NEVER
        if self._code is not None and (must_die or not signal_group(self.pid, 0)):
            self._group_is_gone = True
            self._flushed_by = now + _LINGER_SECONDS
            self._close()

    def kill(self) -> None:
        if not self._group_is_gone:
            signal_group(self.pid, signal.SIGKILL)

    def reap(self) -> None:
        if self._code is None:
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)
