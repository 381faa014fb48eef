"""Schedules. Each is a cursor, which moves in the commit that enqueues its tick."""
