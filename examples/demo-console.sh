#!/bin/sh
# Fills a scratch store by running real work, and serves it. Ctrl-C ends it, and removes the store.
# Arguments go to `reliq console`.
set -eu

scratch=$(mktemp -d)
started=
# shellcheck disable=SC2086
trap 'kill $started 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cd "$scratch"
export RELIQ_DB="$scratch/demo.db"
unset RELIQ_TX

script() { { echo '#!/bin/sh -e'; cat; } >"$1"; chmod +x "$1"; }

script send.sh <<'END'
to=$(cat)
n=${to#user}; n=${n%@*}
case $n in
    *7) echo "smtp: no such mailbox: $to" >&2; exit 67 ;;
    *13 | *42) echo "smtp: the mailbox of $to is full" >&2; exit 67 ;;
    *25 | *50) echo "smtp: relay $((n % 9)) did not answer in time" >&2; exit 69 ;;
esac
END
script tests.sh <<'END'
sleep "0.$((10 + $1 + $1 % 3 * 3))"
[ "$(($1 % 5))" != 3 ] || [ "$RELIQ_ATTEMPT" != 1 ] || { echo "test_checkout: port 8080 is in use" >&2; exit 1; }
[ "$1" != 11 ] || { echo "test_refund: expected 200, got 500" >&2; exit 1; }
END
script backup.sh <<'END'
echo "dumping orders"
END
script deploy.sh <<'END'
reliq step build -- sleep 0.6
reliq step migrate --undo 'echo rolled back' -- sleep 0.3
reliq step staging -- sleep 0.4
reliq ask 'Staging looks healthy. Deploy v2.14 to production?'
reliq step production -- sleep 2
END
script release.sh <<'END'
reliq step package -- sleep 0.4
reliq step upload --undo 'echo removed the upload' -- sleep 0.2
reliq step announce -- sh -c 'printf "\033[31merror\033[0m: HTTP 403: the token has expired\n" >&2; exit 22'
END
script reindex.sh <<'END'
for shard in $(seq 1000); do
    reliq step "shard-$shard" -- sleep 3
    printf '\033[32m✓\033[0m shard \033[1m%s\033[0m  \033[2m%s documents\033[0m\n' "$shard" "$((shard * 7919 % 5000))"
    [ "$((shard % 4))" != 0 ] || printf '\033[33mwarning\033[0m: shard %s was slow to merge\n' "$shard"
done
END

echo "running some work..." >&2
{
    reliq queue set mail --handler ./send.sh --retries 1 --interval 10ms
    seq -f 'user%g@example.com' 260 | reliq enqueue mail --each line
    reliq queue set thumbnails --handler 'sleep 0.2' --rate 1/s
    seq -f 'photos/%04g.jpg' 2000 | reliq enqueue thumbnails --each line
    reliq queue set invoices --handler cat
    reliq enqueue invoices '{"order": 1042, "total": "89.00"}'
    reliq queue pause invoices --note 'until the tax rates are fixed'
    reliq schedule set backup '0 2 * * *' --retries 0 -- ./backup.sh
    reliq schedule set sync 'every 15s' -- sleep 0.3
    for _ in 1 2 3 4; do reliq schedule run backup; done
    reliq worker --until-empty -j 4 mail schedule/backup || true

    echo 'echo "pg_dump: error: could not write to output file: No space left on device" >&2; exit 1' >>backup.sh
    reliq schedule run backup
    reliq run --later -q deploys -- ./deploy.sh
    reliq run --later -q deploys --retries 0 -- ./release.sh
    reliq run --later -q search --lock search-index -- ./reindex.sh
} >setup.log 2>&1 || { cat setup.log >&2; exit 1; }

reliq worker -j 6 --grace 0 >worker.log 2>&1 &
started=$!
for run in $(seq 16); do
    reliq retry --label tests --retries 1 --interval 10ms -- ./tests.sh "$run" 2>/dev/null || true
done

reliq console "$@" &
started="$started $!"
wait $!
