"""work.sh, as a `stream:` handler that answers in any order."""

import json
import os
import sys
import time
from _thread import start_new_thread

LEDGER = os.open(os.environ["TORTURE_LEDGER"], os.O_WRONLY | os.O_APPEND)


def handle(message):
    name, mood = message["body"].split()
    mood = mood if message["attempt"] == 1 else "fine"
    os.write(LEDGER, f"start {name} {os.getpid()}\n".encode())
    time.sleep({"slow": 0.2, "hang": 3600}.get(mood, 0))
    if mood != "fail":
        os.write(LEDGER, f"end {name} {os.getpid()}\n".encode())
    answer = {"receipt": message["receipt"], "outcome": "fail" if mood == "fail" else "ok"}
    os.write(3, f"{json.dumps(answer)}\n".encode())


for line in sys.stdin:
    start_new_thread(handle, (json.loads(line),))
