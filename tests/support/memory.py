"""Measures a shell script's largest process."""

import sys

# A child starts with its parent's peak, so the measuring parent must be small, as pytest is not.
_MEASURE = """
import os, resource, sys
status = os.waitstatus_to_exitcode(os.system(os.environ["MEASURED"]))
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak >> (20 if sys.platform == "darwin" else 10))
sys.exit(status)
"""


def measured(reliq, script, *, status=0):
    """The finished script, with its peak in MiB as `peak`. Its output must end in a newline."""
    env = {"MEASURED": script, "MEASURE": _MEASURE, "PYTHON": sys.executable}
    done = reliq.shell('"$PYTHON" -c "$MEASURE"', status=status, env=env)
    done.out, _, peak = done.out.rstrip("\n").rpartition("\n")
    done.peak = int(peak)
    return done
