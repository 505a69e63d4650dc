#!/usr/bin/env bash
# The comparing step of action.yml.
set -euo pipefail

name=${SHARD//\//-of-}
echo "shard=$name" >> "$GITHUB_OUTPUT"
report=$RUNNER_TEMP/tachograph-report
mkdir -p "$report"
printf '%s\n' "$DESCRIPTION" > "$report/description.txt"

extra=()
while IFS= read -r line; do
  [ -z "$line" ] || extra+=("$line")
done <<< "$ARGUMENTS"
if [ -z "$BASE" ] && [ -n "$TARGET" ]; then
  # A shallow clone has no merge base, and tachograph then says how to fetch it.
  BASE=$(git merge-base "$TARGET" HEAD || echo "$TARGET")
fi

status=0
tachograph continuous "${BASE:-HEAD^}" HEAD --shard "$SHARD" --accept-from "$report/description.txt" \
  --json "$report/$name.json" --markdown "$report/report.md" ${extra[@]+"${extra[@]}"} || status=$?
[ ! -f "$report/report.md" ] || cat "$report/report.md" >> "$GITHUB_STEP_SUMMARY"
exit "$status"
