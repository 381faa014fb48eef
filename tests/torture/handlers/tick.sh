#!/bin/sh
# tick.sh [SECONDS]: a run of a schedule.
set -eu
echo "tick $RELIQ_SCHEDULE $RELIQ_SCHEDULED_AT" >> "$TORTURE_LEDGER"
if [ $# -gt 0 ]; then
    echo "start $RELIQ_SCHEDULE $$" >> "$TORTURE_LEDGER"
    sleep "$1"
    echo "end $RELIQ_SCHEDULE $$" >> "$TORTURE_LEDGER"
fi
