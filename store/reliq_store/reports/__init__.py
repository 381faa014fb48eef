"""Reading a store: selection, status, inspection, the log, waiting and SQL."""
