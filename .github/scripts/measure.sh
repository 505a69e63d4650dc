#!/usr/bin/env bash
# Restore the stored results, measure and publish, and pack what store.sh needs.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"
# Stored footprints hold only for the variables that they were traced with.
export -n ARGUMENTS BRANCH BUDGET COMMITS CONFIG MACHINE

[[ $GITHUB_EVENT_NAME != pull_request* ]] || fail "A history is measured on a branch. For pull requests, use the gate."
# A shallow clone also lacks the branch of results, which would look like a first run.
! shallow || fail "The history needs every commit and branch. Give actions/checkout \`fetch-depth: 0\`."
folders=$("$home/tools/bin/python" -I "$scripts/folders.py" ${CONFIG:+"$CONFIG"})
{ IFS= read -r results && IFS= read -r html; } <<< "$folders"

packed=$(mktemp -d "$home/packed.XXXXXX")
mkdir -p "$results"
if git rev-parse --quiet --verify "refs/remotes/origin/$BRANCH" > "$packed/parent"; then
  git archive "$(cat "$packed/parent"):results" | tar -x -C "$results" ||
    fail "The branch $BRANCH has no folder named results. Give the Action another \`branch\`."
fi

options=("--budget=$BUDGET" "--machine=${MACHINE:-github-$RUNNER_OS-$RUNNER_ARCH}" ${CONFIG:+"--config=$CONFIG"})
add_options "$ARGUMENTS"
add_options "$COMMITS"

# A failed benchmark must not cost the results that were finished.
status=0
tachograph run "${options[@]}" || status=$?
cp -R "$results/." "$packed/results"
[ ! -f "$html/index.html" ] || cp -R "$html/." "$packed/html"
tachograph steps ${CONFIG:+"--config=$CONFIG"} --json "$packed/steps.json" --markdown "$packed/steps.md" || status=$?
[ ! -f "$packed/steps.md" ] || cat "$packed/steps.md" >> "$GITHUB_STEP_SUMMARY"
# An artifact by itself would drop hidden files, and refuse some names.
tar -c -f "$home/history.tar" -C "$packed" .
echo packed=true >> "$GITHUB_OUTPUT"
exit "$status"
