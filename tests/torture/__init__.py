"""Runs the real command under faults, then compares what callers were told with what happened."""
