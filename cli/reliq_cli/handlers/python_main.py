"""Starts a Python host under the interpreter of `--python`, where reliq need not be installed.

The host's modules import only each other and the standard library, and must run on Python 3.10.
"""

import os
import sys
import types

_OLDEST = (3, 10)


def _make_importable() -> None:
    """Only reliq_cli, and none of the packages that are installed beside it."""
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]  # Its http.py would shadow.
    package = sys.modules["reliq_cli"] = types.ModuleType("reliq_cli")
    package.__path__ = [os.path.dirname(here)]


if __name__ in ("__main__", "__mp_main__"):  # The latter is a child of multiprocessing.
    _make_importable()

if __name__ == "__main__":
    if sys.version_info < _OLDEST:
        sys.exit("reliq: --python needs Python 3.10 or later, and not " + sys.version.split()[0])

    from reliq_cli.handlers.python_host import main

    main(sys.argv[1])
