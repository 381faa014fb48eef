#!/usr/bin/env bash
# A stream handler in bash with jq. It answers each message with its body in upper case.
#   reliq queue set shout --handler 'stream:bash examples/stream.sh'
set -euo pipefail

while IFS= read -r message; do
    echo "message $(jq .id <<<"$message")"    # stdout and stderr go to the history
    jq -c 'if .body == null or .body == ""
           then {receipt, outcome: "dead", fault: "no-text", error: "there is no text to shout"}
           else {receipt, outcome: "ok", result: (.body | ascii_upcase)} end' <<<"$message" >&3
done
