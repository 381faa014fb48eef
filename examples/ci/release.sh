#!/bin/sh
# Both pipelines run this. A rerun skips the steps that have succeeded, and keeps their version.
set -eu
version=$(reliq step version -- date -u +%Y%m%d.%H%M%S)
reliq step build --creates dist -- make dist VERSION="$version"
reliq step test --retries 2 -- make check
reliq step publish -- make publish VERSION="$version"
