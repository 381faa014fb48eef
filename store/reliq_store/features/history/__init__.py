"""Jobs: a summary of each run of a schedule or a label, which outlasts its message."""
