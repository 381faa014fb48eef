"""The reliq command: everything that faces a process."""

__version__ = "0.3.0"
