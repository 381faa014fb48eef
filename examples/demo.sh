#!/bin/sh
# A tour of reliq, against a scratch store that is removed afterwards.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export RELIQ_DB="$scratch/demo.db"
unset RELIQ_TX

heading() { printf '\n== %s\n' "$1"; }

# show STATUS COMMAND: prints the command, runs it, and stops the tour unless it exits with STATUS.
show() {
    printf '\n$ %s\n' "$2"
    status=0
    eval "$2" </dev/null 2>&1 || status=$?
    [ "$status" = "$1" ] || { echo "the demo expected exit $1, but got $status"; exit 1; }
}

cat >flaky.sh <<'END'
#!/bin/sh
echo try >>tries
[ "$(wc -l <tries)" -ge 3 ] || { echo "connection refused" >&2; exit 7; }
echo "deployed"
END
cat >send.sh <<'END'
#!/bin/sh
[ -f smtp.conf ] || { echo "smtp.conf is missing" >&2; exit 78; }
cat >>outbox
END
chmod +x flaky.sh send.sh

heading "A flaky command is retried until it succeeds"
show 0 'reliq run --interval 300ms -- ./flaky.sh'
show 0 'reliq worker --until-empty -v'

heading "A message dies; it is inspected, the cause is fixed, and it is replayed"
show 0 'reliq queue set mail --handler ./send.sh --retries 1 --interval 200ms'
show 0 'reliq enqueue mail "Dear customer, your parcel is on its way."'
show 1 'reliq worker --until-empty'
show 0 'reliq status'
show 0 'reliq inspect 2'
show 0 'touch smtp.conf'
show 0 'reliq replay -q mail --run'
show 0 'cat outbox; echo'

heading "A transaction rolls back and undoes its step; the next one commits"
cat >provision.sh <<'END'
#!/bin/sh -e
order=$(reliq receive orders --raw)
reliq run --on-rollback -- rm -r "$order" >/dev/null
mkdir "$order"
reliq enqueue welcome "$order is ready" >/dev/null
[ -f dns.conf ] || { echo "dns.conf is missing" >&2; exit 1; }
END
chmod +x provision.sh
show 0 'reliq enqueue orders site-42'
show 1 'reliq atomic -- ./provision.sh'
show 1 'test -d site-42'
show 0 'reliq list -q orders -q welcome'
show 0 'touch dns.conf; reliq atomic -- ./provision.sh'
show 0 'reliq list -q orders -q welcome'

heading "A task runs once, however many callers race"
show 0 'for n in 1 2 3; do reliq once add-index --version 1.2 -- echo "adding the index" & done; wait'
show 0 'reliq task show add-index'

heading "A deploy fails at its last step, and goes on from there"
cat >deploy.sh <<'END'
#!/bin/sh -e
tag=$(reliq step build -- sh -c 'echo "building" >&2; echo v42')
reliq step publish -- sh -c '[ -f token ] || { echo "token is missing" >&2; exit 1; }'
echo "published $tag"
END
chmod +x deploy.sh
show 1 'reliq retry --name deploy-42 --retries 0 -- ./deploy.sh'
show 0 'reliq inspect "$(reliq list --state dead --format ids)" | sed -n "/^Steps/,\$p"'
show 0 'touch token; reliq retry --name deploy-42 -- ./deploy.sh'
