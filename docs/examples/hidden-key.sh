#!/bin/bash
# Calls an API with a key that the sandbox can't read:
#   API_TOKEN=$(gh auth token) docs/examples/hidden-key.sh api.github.com /user
set -euo pipefail
host=${1:?give the host of the API} path=${2:-/}

name=example-$$
printenv API_TOKEN | firepit secret set "$name" --host "GET $host" --env API_TOKEN >/dev/null
trap 'firepit secret rm "$name" >/dev/null' EXIT

# The variable holds a placeholder. The gateway swaps it for the key, on the way to that host alone.
firepit run --allow "$host" --secret "$name" -- bash -s "https://$host$path" <<'END'
echo "the sandbox sees $API_TOKEN"
curl --fail --silent --show-error --header "Authorization: Bearer $API_TOKEN" "$1"
END
