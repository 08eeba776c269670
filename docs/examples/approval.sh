#!/bin/bash
# Waits for a person's approval while suspended: no memory is held, and the job goes on where it stood.
set -euo pipefail

id=$(firepit create)
trap 'firepit rm "$id" >/dev/null' EXIT

# The job has its plan in memory, and waits on a pipe.
firepit exec "$id" -- bash -s <<'END'
mkfifo verdict result
(plan="plan $RANDOM"; echo "$plan" >result; read -r <verdict; echo "carried out $plan" >result) &>/dev/null &
cat result
END

firepit suspend "$id" >/dev/null
echo "The sandbox is suspended, for minutes or for days. Approve? [y/N]"
read -r answer
[[ $answer == y* ]] || exit 0

firepit resume "$id" >/dev/null
firepit exec "$id" -- sh -c 'echo yes >verdict; cat result'
