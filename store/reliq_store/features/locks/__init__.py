"""Named locks, which `lock` holds for a process and `--lock` for a message."""
