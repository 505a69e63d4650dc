#!/usr/bin/env bash
# The comparing step of action.yml.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"
# Stored footprints hold only for the variables that they were traced with.
export -n ARGUMENTS ARTIFACT BASE CONFIG FOLDER JOB SHARD

options=(--shard "$SHARD" "--job=$JOB" --accept-from "$FOLDER/description.txt" ${CONFIG:+"--config=$CONFIG"})
options+=(--json "$FOLDER/$ARTIFACT.json" --markdown "$FOLDER/report.md")
add_options "$ARGUMENTS"
[ -n "$BASE" ] || BASE=$(bash "$scripts/base.sh")

status=0
tachograph continuous "$BASE" HEAD "${options[@]}" || status=$?
[ ! -f "$FOLDER/report.md" ] || cat "$FOLDER/report.md" >> "$GITHUB_STEP_SUMMARY"
exit "$status"
