"""Rows that other programs insert in their own transactions, to become messages."""
