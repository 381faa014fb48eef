#!/bin/sh
# items.sh MOOD NAME...: work.sh for a batch of items, with three more moods.
set -eu
mood=$1
shift
for name; do
    echo "start $name $$" >> "$TORTURE_LEDGER"
    # A map's commands are children of its guardian, which so names the call.
    case $mood in brief | last) echo "brief $name $PPID:$$" >> "$TORTURE_LEDGER"; sleep 0.01 ;; esac
    case ${RELIQ_ATTEMPT:-1}:$mood in
        *:doomed | 1:fail) exit 7 ;;
        *:last) [ -e go ] || : > "$TORTURE_SHIM/failing" ;;  # No sync succeeds from now on.
        1:hang) [ -e go ] || sleep 3600 ;;
        1:slow) sleep 0.2 ;;
    esac
    echo "end $name $$" >> "$TORTURE_LEDGER"
    echo "$name:$$"
done
