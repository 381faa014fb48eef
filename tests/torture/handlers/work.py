"""work.sh, as a `python:` handler."""

import os
import time

LEDGER = os.open(os.environ["TORTURE_LEDGER"], os.O_WRONLY | os.O_APPEND)


def handle(message):
    name, mood = message.body.decode().split()
    os.write(LEDGER, f"start {name} {os.getpid()}\n".encode())
    if message.tx:
        message.tx.sql("INSERT INTO books VALUES (?)", name)
    if message.attempt == 1 and mood == "fail":
        raise ValueError(name)
    if message.attempt == 1 and mood != "fine":
        time.sleep(3600 if mood == "hang" else 0.2)
    os.write(LEDGER, f"end {name} {os.getpid()}\n".encode())
