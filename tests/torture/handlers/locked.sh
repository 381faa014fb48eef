#!/bin/sh
# locked.sh LOCK MOOD [script]: work under a lock. It holds it from its first note to its last.
set -eu
lock=$1 mood=$2
read -r who < /proc/sys/kernel/random/uuid  # A pid would be used again within a trial.
# A script keeps its lock between attempts, once it has a step.
if [ $# -gt 2 ]; then reliq step first -- true; who=$RELIQ_UID; fi
note() { echo "holds $lock $who" >> "$TORTURE_LEDGER"; }
note
case ${RELIQ_ATTEMPT:-1}:$mood in
    1:fail) exit 7 ;;
    1:slow) for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.02; note; done ;;
    1:hang) for _ in $(seq 150); do sleep 0.02; note; done ;;  # past a lease
    1:wait) until [ -e go ]; do sleep 0.02; note; done ;;
esac
note
