"""Which errors mean that the host is short of something. Python hosts use it, as they do `tail`."""

import errno

SHORT_OF = "the host is short of"
THREADS = f"{SHORT_OF} threads (ulimit -u), or of memory for them"
MEMORY = f"{SHORT_OF} memory"
_LACKING = {
    errno.EMFILE: "file descriptors (ulimit -n)",
    errno.ETOOMANYREFS: "file descriptors (ulimit -n)",
    errno.ENFILE: "file descriptors",
    errno.EAGAIN: "processes (ulimit -u)",
    errno.ENOMEM: "memory",
    errno.ENOBUFS: "memory",
}


def lacking(error: BaseException) -> str | None:
    """What the host is short of, if that is what the error means."""
    if isinstance(error, MemoryError):
        return _LACKING[errno.ENOMEM]
    return _LACKING.get(error.errno or 0) if isinstance(error, OSError) else None


def behind(error: BaseException | None) -> str | None:
    """The shortage that caused an error, if one did."""
    while error is not None:
        if lack := lacking(error):
            return f"{SHORT_OF} {lack}"
        if isinstance(error, RuntimeError) and str(error) == "can't start new thread":
            return THREADS
        error = error.__cause__ or error.__context__
    return None
