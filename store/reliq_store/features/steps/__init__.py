"""Steps: the checkpoints of a script, and its sleeps and awaits."""
