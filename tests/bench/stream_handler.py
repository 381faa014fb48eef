"""A stream handler that does nothing but read each message and answer it."""

import json
import os
import sys

for line in sys.stdin.buffer:
    answer = {"receipt": json.loads(line)["receipt"], "outcome": "ok"}
    os.write(3, json.dumps(answer).encode() + b"\n")
