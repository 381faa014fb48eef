"""Selecting, counting, explaining and waiting for messages."""
