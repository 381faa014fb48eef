"""The shell command of `replay --transform`."""

import subprocess
import tempfile

from reliq_store.model import limits


def run_transform(command: str, body: bytes) -> bytes | str:
    """The new body, or as text why there is none. The command's stderr is the caller's."""
    # From a file, so that neither side can block the other on a full pipe.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(body)
        stdin.seek(0)
        with subprocess.Popen(command, shell=True, stdin=stdin, stdout=subprocess.PIPE) as shell:
            assert shell.stdout is not None
            new = shell.stdout.read(limits.BODY_BYTES + 1)
            if len(new) > limits.BODY_BYTES:
                shell.kill()
                return "the transform printed more than 16 MiB"
    if shell.returncode < 0:
        return f"the transform was ended by signal {-shell.returncode}"
    return f"the transform exited {shell.returncode}" if shell.returncode else new
