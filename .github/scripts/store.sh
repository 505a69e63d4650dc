#!/usr/bin/env bash
# Unpack what measure.sh packed, and add its results to their branch.
#
# The archive was written beside the project's code, so it is only data: it chooses neither the branch nor any
# path outside results/, and it can remove nothing.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

mkdir "$home/history"
cd "$home/history"
python -I -m tarfile --filter data --extract "$home/download/history.tar" .
find . -name .git -prune -exec rm -rf {} +

url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
git init --quiet
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.$GITHUB_SERVER_URL/.extraheader
GIT_CONFIG_VALUE_0="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')"
export GIT_CONFIG_VALUE_0

tip=$(git ls-remote "$url" "refs/heads/$BRANCH")
if [ -n "$tip" ]; then
  git fetch --quiet --depth=1 "$url" "refs/heads/$BRANCH"
  tip=$(git rev-parse FETCH_HEAD)
  git read-tree "$tip"
fi
before=$(git write-tree)
[ -z "$(ls -A results)" ] || git add --force --ignore-removal results
after=$(git write-tree)

if [ "$after" != "$before" ]; then
  [ "$tip" = "$(cat parent)" ] ||
    fail "$BRANCH has changed since these results were measured, so they are not stored. Re-run all jobs."
  commit=$(git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
    commit-tree ${tip:+-p "$tip"} -m "Store results up to $GITHUB_SHA" "$after")
  git push --quiet "$url" "$commit:refs/heads/$BRANCH"
fi
[ ! -f html/index.html ] || echo site=true >> "$GITHUB_OUTPUT"
[ ! -f steps.json ] || echo steps=true >> "$GITHUB_OUTPUT"
