"""Rows, states, errors, limits, text and times: what every other folder shares."""
