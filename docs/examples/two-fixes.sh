#!/bin/bash
# Tries two fixes side by side, each in a fork, and keeps the one whose tests pass.
set -euo pipefail

job=job=two-fixes-$$
trap 'firepit rm --label "$job" >/dev/null' EXIT
broken=$(firepit create --label "$job")
firepit exec "$broken" -- sh -c '
    echo "def mean(xs): return sum(xs) // len(xs)" >stats.py
    echo "from stats import mean; assert mean([1, 2]) == 1.5" >test.py'

# An agent would ask its model for these.
fixes=('s|//|%|' 's|//|/|')
mapfile -t forks < <(firepit fork "$broken" -n "${#fixes[@]}")

tests=()
for i in "${!fixes[@]}"; do
    firepit exec "${forks[i]}" -- sed -i "${fixes[i]}" stats.py
    firepit exec "${forks[i]}" -- python3 test.py 2>/dev/null &
    tests+=($!)
done

for i in "${!fixes[@]}"; do
    if wait "${tests[i]}"; then
        echo "${fixes[i]} passes"
        winner=${forks[i]}
    else
        echo "${fixes[i]} fails"
    fi
done

# The first sandbox takes over the winner's state, and keeps its own id.
kept=$(firepit checkpoint "${winner:?no fix passed}")
firepit rollback --no-save "$broken" "$kept" >/dev/null
firepit checkpoint rm "$kept" >/dev/null
firepit exec "$broken" -- cat stats.py
