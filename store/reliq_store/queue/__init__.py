"""Messages: enqueue, claim, settle, holders, timers, keys and groups. It imports no feature."""
