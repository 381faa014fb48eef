"""What Python adds to its own environment at start-up, which no command may inherit."""

import os
import sys

_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")  # PEP 538


def restore_environment() -> None:
    os.environ.pop("__PYVENV_LAUNCHER__", None)
    if os.environ.get("LC_CTYPE") in _COERCED_LOCALES:
        if (given := _given_locale()) is None:
            del os.environ["LC_CTYPE"]
        else:
            os.environ["LC_CTYPE"] = given


def _given_locale() -> str | None:
    try:
        with open("/proc/self/environ", "rb") as file:
            _, found, rest = (b"\0" + file.read()).partition(b"\0LC_CTYPE=")
    except OSError:  # Finding the C locale also turns UTF-8 mode on, which a user seldom does.
        was_coerced = sys.flags.utf8_mode and "PYTHONUTF8" not in os.environ
        is_default = sys.version_info >= (3, 15)
        return None if was_coerced and not is_default else os.environ["LC_CTYPE"]
    return os.fsdecode(rest.partition(b"\0")[0]) if found else None
