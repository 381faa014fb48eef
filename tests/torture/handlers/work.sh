#!/bin/sh
# work.sh [NAME MOOD], else it reads them from stdin. A mood spoils the first attempt only.
set -eu
if [ $# -gt 0 ]; then name=$1 mood=$2; else read -r name mood || true; fi
note() { echo "$1 $name $$" >> "$TORTURE_LEDGER"; }
note start
if [ -n "${RELIQ_TX:-}" ]; then reliq tx sql 'INSERT INTO books VALUES (?)' "$name"; fi
case ${RELIQ_ATTEMPT:-1}:$mood in
    1:fail) exit 7 ;;
    1:hang) [ -e go ] || { sleep 3600 & note alive; wait; exit 8; } ;;
    1:linger) trap '' TERM; while sleep 0.1; do note alive; done; exit 8 ;;
    1:slow) sleep 0.2 ;;
esac
note end
echo "$name:$$"
