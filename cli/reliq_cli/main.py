"""The entry point. Errors become exit codes here and nowhere else."""

import os
import sys
from collections.abc import Sequence

from reliq_cli import commands
from reliq_cli.arguments import quick
from reliq_cli.output import streams
from reliq_store import errors

_EXIT_CODES = {
    errors.InvalidInput: 2,
    errors.NotFound: 3,
    errors.Conflict: 4,
    errors.RolledBack: 5,
    errors.OutcomeUnknown: 6,
    errors.Unavailable: 75,
}
_INTERRUPTED = 130


def main() -> None:
    streams.prepare()
    status = _exit_code(sys.argv[1:])
    if status == _INTERRUPTED:
        from reliq_cli.process.terminal import pass_on_interrupt

        pass_on_interrupt()
    sys.exit(status)


def _exit_code(argv: Sequence[str]) -> int:
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except errors.ReliqError as error:
        streams.complain(str(error))
        return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        streams.abandon_stdout()
        return 0
    except OSError as error:
        subject = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        streams.complain(f"{subject}{error.strerror or error}")
        streams.abandon_stdout()
        return 1


def _dispatch(argv: Sequence[str]) -> int:
    invocation = quick.parse(argv, commands.scripting_verb)
    if invocation is None:
        from reliq_cli.arguments import app

        invocation = app.parse(argv, commands.chapters())
    if invocation is None:
        return 0
    call = invocation.command.bind(invocation.given, argv)
    streams.quiet = call.quiet
    return invocation.command.run(call) or 0
