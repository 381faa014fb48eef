"""Commands that run while their caller waits: for run, retry, once, step and atomic."""
