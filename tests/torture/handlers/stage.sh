#!/bin/sh
# stage.sh NAME STATUS: the command of an `atomic`.
set -eu
reliq run --on-rollback -- ./work.sh "$1.undo" fine
echo "staged $1.undo $$" >> "$TORTURE_LEDGER"
reliq enqueue sent --each line <<END
$1.0 fine
$1.1 fine
END
reliq tx sql 'INSERT INTO books VALUES (?)' "$1"
exit "$2"
