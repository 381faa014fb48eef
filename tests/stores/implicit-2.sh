#!/bin/sh
# What reliq 0.2 was given to make the sample implicit-2.jsonl, on a host called sample-host.
set -eu
export PATH=/usr/bin:/bin
cat > job <<'END'
#!/bin/sh -e
reliq step a -- sh -c 'echo $RELIQ_STEP >> ran'
reliq retry -- sh -c 'echo inner >> ran'
echo x | reliq map -- sh -c 'echo $1 >> ran' _
reliq retry --retries 0 -- test -e fixed
END
chmod +x job
"$BIN/reliq" retry --name job --retries 0 -- ./job || "$BIN/reliq" export > implicit-2.jsonl
