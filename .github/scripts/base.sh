#!/usr/bin/env bash
# Print the commit to compare HEAD with, so that the difference is this event's change and nobody else's.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

has() { git cat-file -e "$1^{commit}" 2> /dev/null; }
too_shallow="This clone lacks the commit to compare with. Give actions/checkout \`fetch-depth: 0\`."

head=$(git rev-parse HEAD)
# A shallow clone hides the parents from rev-parse, but not from the commit's own text.
read -r first_parent second_parent _ <<< "$(git cat-file commit HEAD | sed -n '/^$/,$d; s/^parent //p' | xargs)"
pull_head=$(event pull_request.head.sha)
branch=$(event pull_request.base.ref)
[ -n "$branch" ] || branch=$(event repository.default_branch)
tip=refs/remotes/origin/$branch

# Where HEAD left the given commits, unless they already hold it.
fork_point() {
  local point
  ! shallow && point=$(git merge-base HEAD "$@" 2> /dev/null) && [ "$point" != "$head" ] && echo "$point"
}

for_pull_request() {
  if [ "${GITHUB_EVENT_NAME:-}" = pull_request_target ] && [ "$head" = "$GITHUB_SHA" ]; then
    fail "This checkout is not the pull request. Run the workflow on \`pull_request\`."
  elif [ "$second_parent" = "$pull_head" ]; then
    echo "$first_parent" # of GitHub's merge commit; the event's base.sha may be older
  else
    # The pull request may have merged in more of the branch than base.sha holds.
    local recorded
    recorded=$(event pull_request.base.sha)
    fork_point "$recorded" "$tip" || fork_point "$recorded" || fork_point "$tip" || {
      ! shallow || fail "$too_shallow"
      fail "This checkout has no commit that the pull request's base lacks. Check out the pull request."
    }
  fi
}

for_push() {
  if has "$1" && [ "$1" != "$head" ] && git merge-base --is-ancestor "$1" HEAD; then
    echo "$1"
  elif shallow; then
    fail "$too_shallow"
  else # a new branch, or a forced push
    fork_point "$tip" || fork_point "$1" || {
      echo "::warning::Where this push began is not known, so only its last commit is compared." >&2
      echo "$first_parent"
    }
  fi
}

if shallow; then
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --unshallow origin "$head" ${branch:+"+refs/heads/$branch:$tip"} ||
    echo "::warning::The history could not be fetched, so Accept-Regression: lines in it may be missed." >&2
fi

queue_base=$(event merge_group.base_sha)
before=$(event before)
if [ -n "$pull_head" ]; then
  base=$(for_pull_request)
elif [ -n "$queue_base" ]; then
  base=$queue_base
elif [ -n "$before" ]; then
  base=$(for_push "$before")
else
  base=$first_parent
fi
[ -n "$base" ] || fail "HEAD is the first commit, so there is nothing to compare it with."
has "$base" || fail "$too_shallow"
echo "$base"
