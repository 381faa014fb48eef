#!/bin/sh
# What reliq 0.2 was given to make the samples half-done-2.*, on a host called sample-host.
# Its clock was set back, so that a tick is due whenever the samples are used.
set -eu
cd /
reliq="$BIN/reliq"
export PATH=/usr/bin:/bin

"$reliq" run --later --any-host -q scripts -- sh -ec '
    "$BIN/reliq" step build -- sh -c "echo built >> \$WORK/notes; echo v1" > "$WORK/tag"
    answer=$("$BIN/reliq" await approvals)
    echo "$answer $(cat "$WORK/tag")" >> "$WORK/notes"'
"$reliq" run --later --any-host -q undone --retries 0 --undo-on-death -- sh -ec '
    "$BIN/reliq" step one --undo "echo undid one >> \$WORK/notes" -- true
    "$BIN/reliq" step two --undo "echo undid two >> \$WORK/notes" -- false'
"$reliq" worker scripts --drain
"$reliq" worker undone --max-messages 1 || true

printf 'a\nb\n' | "$reliq" map --name letters -j 1 -- sh -c 'test "$0" = a && echo "$0 by 0.2" ||
    { test -e "$WORK/ready" && echo "$0 now"; }' || true

"$reliq" queue set mail --handler 'echo "mail $(cat)" >> "$WORK/notes"'
"$reliq" enqueue mail staged --tx "$("$reliq" begin --timeout never)"
"$reliq" schedule set tick @hourly --tz UTC --any-host -- sh -c 'echo ticked >> "$WORK/notes"'
sqlite3 "$RELIQ_DB" "INSERT INTO reliq_outbox (queue, body) VALUES ('mail', 'from the outbox')"
