"""A call's stdout. A log gets every attempt's output, and a result only the last one's."""

import os
import stat
from contextlib import suppress

from reliq_cli.output import streams
from reliq_cli.process import leftovers, pipes, spawning
from reliq_cli.process.destination import Destination
from reliq_cli.process.spawning import NEVER, Exit, Spawn

_MOST_HELD = 64 << 20


class Stdout:
    def __init__(self, kind: Destination, *, captures: bool) -> None:
        self.is_log, self.is_result, self.captures = kind == "log", kind == "result", captures
        self._start: int | None = None  # of the latest attempt's output, in a file

    def route(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        """The spawn's `output` is the least that reliq must see, were none of it held."""
        needs = spawn.output
        if spawn.idle_timeout and needs == spawning.INHERIT:
            needs = spawning.MERGE_AND_SHOW
        holds = NEVER if self.captures else _MOST_HELD if self.is_result and may_repeat else 0
        if needs == spawning.MERGE_AND_SHOW and (holds or not streams.outputs_are_joined()):
            needs = spawning.KEEP_AND_SHOW
        elif needs == spawning.INHERIT and holds:
            needs = spawning.KEEP_AND_SHOW_STDOUT
        status = os.fstat(1)
        self._start = status.st_size if stat.S_ISREG(status.st_mode) else None
        return spawn._replace(output=needs, holds=holds, stdout_is_log=self.is_log)

    def why_not_again(self, ended: Exit) -> str | None:
        if ended.lost_reader or pipes.is_hung_up(1):
            return "nobody reads its output any more"
        if not os.get_inheritable(1):  # It is the stand-in that `streams.prepare` opened.
            return "stdout is closed"
        if self.is_result and ended.stdout_shown and not self._can_cut_back(ended):
            trouble = ended.spools[1].trouble if 1 in ended.spools else None
            return f"its output was passed on, for want of room: {trouble or 'over 64 MiB'}"
        return None

    def _can_cut_back(self, ended: Exit) -> bool:
        """Not if the output went into the middle of the file, or others have added to it."""
        return self._start is not None and os.fstat(1).st_size == self._start + ended.stdout_shown

    def lacks_end(self, ended: Exit) -> bool:
        """Whether a reader had, or would have had, more than reliq has seen."""
        return ended.stdout_was_closed or (self.is_result and 1 in ended.open_pipes)

    def deliver(self, ended: Exit) -> str | None:
        """For the attempt whose output is the call's. Returns why it is not whole, if so."""
        trouble = ended.stdout_error
        if ended.stdout_is_held and (spool := ended.spools.get(1)):
            if not spool.is_whole:
                return (
                    f"the command's output could not be held, so none is printed: {spool.trouble}"
                )
            try:
                for chunk in spool:
                    streams.write_bytes(chunk)
            except OSError as error:
                streams.abandon_stdout()
                trouble = None if isinstance(error, BrokenPipeError) else error.strerror
        leftovers.pass_on(ended.open_pipes)
        return trouble and f"the command's output could not be written: {trouble}"

    def set_aside(self, ended: Exit) -> None:
        """For any other attempt."""
        if ended.stdout_is_held:
            with suppress(OSError), open(2, "wb", closefd=False) as stderr:
                stderr.writelines(ended.spools.get(1, ()))
        elif self.is_result and ended.stdout_shown and self._can_cut_back(ended):
            assert self._start is not None
            os.ftruncate(1, self._start)
            os.lseek(1, self._start, os.SEEK_SET)
            streams.say(f"dropped the {ended.stdout_shown:,} bytes that this attempt printed")
        leftovers.pass_on(ended.open_pipes, discard=True)
