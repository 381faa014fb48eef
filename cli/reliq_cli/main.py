"""The entry point. Errors become exit codes here and nowhere else.

It imports the rest of reliq late: importing is most of a short command's work, and can itself run
short of memory.
"""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

_INTERRUPTED = 130
# More than start-up or a worker's batch makes, as neither leaves cycles worth the search.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.unraisablehook = _keep_interrupt
    _exit_at_once(_exit_code(sys.argv[1:]))


def _keep_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finalizer, and every import runs one."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        _exit_at_once(_INTERRUPTED)
    sys.__unraisablehook__(lost)


def _exit_at_once(status: int) -> None:
    """Commands close what they open. Python's own teardown would add a fifth to a short one."""
    if status == _INTERRUPTED:
        from reliq_cli.process.terminal import pass_on_interrupt

        pass_on_interrupt()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # Only a command that has already failed leaves data unflushed.
            stream.flush()
    os._exit(status)


def _exit_code(argv: Sequence[str]) -> int:
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        trouble = "ran out of memory; ask for less at once, or raise the limit"
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # Python 3.11, while it builds a class
            return _INTERRUPTED
        if not str(error).startswith(("can't start new thread", "can't allocate")):
            raise
        trouble = f"{error}: the host is short of processes (ulimit -u) or memory"
    except SystemError as error:  # Some of Python's own allocations fail this way.
        trouble = f"Python failed, perhaps for want of memory: {error}"
    except ImportError as error:
        if not (error.path or "").endswith(".so"):  # Loading one takes memory and a descriptor.
            raise
        trouble = f"can't load {error.name}, perhaps for want of memory or descriptors: {error}"
    except OSError as error:
        trouble = f"can't start: {error.strerror or error}"
    # Only here, where the traceback no longer holds the memory.
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.write(f"reliq: {trouble}\n")
    return 1


def _run(argv: Sequence[str]) -> int:
    from reliq_cli.output import streams
    from reliq_cli.process.inheritance import restore_environment
    from reliq_store.model import errors

    exit_codes = {
        errors.InvalidInput: 2,
        errors.NotFound: 3,
        errors.Conflict: 4,
        errors.RolledBack: 5,
        errors.OutcomeUnknown: 6,
        errors.Unavailable: 75,
    }
    try:
        streams.prepare()
        restore_environment()
        if os.getpid() == 1:
            from reliq_cli.process.init import continue_in_child

            continue_in_child()
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except errors.ReliqError as error:
        streams.complain(str(error))
        from reliq_cli.process import lack

        if isinstance(error, errors.InvalidInput) and lack.behind(error):
            return 1  # The host kept it from opening a file, which may be sound.
        return next((code for kind, code in exit_codes.items() if isinstance(error, kind)), 1)
    except BrokenPipeError:
        streams.abandon_stdout()
        return 0
    except OSError as error:
        subject = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        streams.complain(f"{subject}{error.strerror or error}")
        streams.abandon_stdout()
        return 1


def _dispatch(argv: Sequence[str]) -> int:
    from reliq_cli import commands
    from reliq_cli.arguments import quick
    from reliq_cli.output import streams

    invocation = quick.parse(argv, commands.under)
    if invocation is None:
        from reliq_cli.arguments import app

        invocation = app.parse(argv, commands.chapters())
    if invocation is None:
        return 0
    call = invocation.command.bind(invocation.given, argv)
    streams.quiet = call.quiet
    if call.has_names():
        from reliq_cli.commands import naming

        naming.resolve(call)
    return invocation.command.run(call) or 0
