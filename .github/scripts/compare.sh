#!/usr/bin/env bash
# The comparing step of action.yml.
set -euo pipefail

options=(--shard "$SHARD" "--job=$JOB" --accept-from "$FOLDER/description.txt")
options+=(--json "$FOLDER/$ARTIFACT.json" --markdown "$FOLDER/report.md")
while IFS= read -r line; do
  [ -z "$line" ] || options+=("$line")
done <<< "$ARGUMENTS"
[ -n "$BASE" ] || BASE=$(bash "$(dirname "$0")/base.sh")

status=0
tachograph continuous "$BASE" HEAD "${options[@]}" || status=$?
[ ! -f "$FOLDER/report.md" ] || cat "$FOLDER/report.md" >> "$GITHUB_STEP_SUMMARY"
exit "$status"
