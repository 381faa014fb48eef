#!/bin/sh
# fed.sh NAME MOOD: notes what it has of its caller's variable and input, and then works.
set -eu
sum=$(cksum)
echo "saw $1 ${TORTURE_VALUE:-nothing}:${sum% *}-${sum#* }" >> "$TORTURE_LEDGER"
exec ./work.sh "$@"
