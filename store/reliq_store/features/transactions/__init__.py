"""Transactions are rows in the store: they span processes, survive crashes and hold no lock."""
