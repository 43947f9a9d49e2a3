#!/usr/bin/env bash
# A CI job that fails when a topic gets a wrong writer. It checks each topic's recent records against one
# scheme, and leaves the report in TOPIC.html, with the keys hidden, for the job to publish.
#
#   examples/gate.sh BROKERS TOPIC...
#
# SCHEME (default murmur2) and SINCE (default 1d) change what is checked. For TLS or SASL, set CLIENT_CONFIG
# to a file of librdkafka properties.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 BROKERS TOPIC..." >&2
  exit 2
fi
options=(-b "$1" --expect "${SCHEME:-murmur2}" --since "${SINCE:-1d}" --redact)
if [ -n "${CLIENT_CONFIG:-}" ]; then
  options+=(-F "$CLIENT_CONFIG")
fi
shift

problems=()
for topic in "$@"; do
  echo "== $topic"
  status=0
  kpart audit -t "$topic" --html "$topic.html" "${options[@]}" || status=$?
  case $status in
    0) ;;
    1) problems+=("$topic: has a wrong writer or another fault") ;;
    # The topic had no recent keyed records, or some records could not be read.
    3) problems+=("$topic: too little evidence") ;;
    *) problems+=("$topic: could not be audited") ;;
  esac
done

if [ ${#problems[@]} -gt 0 ]; then
  printf '%s\n' "${problems[@]}" >&2
  exit 1
fi
