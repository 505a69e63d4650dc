#!/usr/bin/env bash
# Print the pull request's description as it is now. A re-run's event still has the one from the first attempt.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

number=$(event pull_request.number)
# A merge queue names the pull request only in its branch.
if [[ $(event merge_group.head_ref) =~ /pr-([0-9]+)-[0-9a-f]+$ ]]; then
  number=${BASH_REMATCH[1]}
fi
[ -n "$number" ] || exit 0

if description=$(gh api "repos/$GITHUB_REPOSITORY/pulls/$number" --jq '.body // ""'); then
  printf '%s\n' "$description"
else
  echo "::warning::The current description could not be read, so the event's is used." \
    "Reading it takes the gh command and the permission \`pull-requests: read\`." >&2
  event pull_request.body
fi
