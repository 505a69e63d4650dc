#!/usr/bin/env bash
# Keep one comment on a pull request up to date from the reports in $REPORTS.
#
# The reports were written beside the pull request's code, so they are only data: the Markdown is rendered here,
# and the pull request and the fate of each job are found from GitHub's own record of the run.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

export MARKER='<!-- tachograph -->'
api=repos/$GITHUB_REPOSITORY
body=$(mktemp)
read -r run_id workflow_id HEAD_SHA STARTED conclusion log HEAD_REPOSITORY <<< "$(jq -r '.workflow_run
  | [.id, .workflow_id, .head_sha, .run_started_at, .conclusion, .html_url, .head_repository.full_name]
  | map(tostring) | join(" ")' "$GITHUB_EVENT_PATH")"
export HEAD_SHA HEAD_REPOSITORY STARTED

# Editing the description starts another run for the same commit, and that one has the last word.
later=$(gh api "$api/actions/workflows/$workflow_id/runs?event=pull_request&head_sha=$HEAD_SHA" | jq -r '
  .workflow_runs[] | select(.head_repository.full_name == env.HEAD_REPOSITORY and .run_started_at > env.STARTED)
  | .id') || later=
[ -z "$later" ] || exit 0

# The run's conclusion is not enough: it is a success when a job is skipped, or fails with continue-on-error.
failed_jobs=$(gh api --paginate "$api/actions/runs/$run_id/jobs?filter=all&per_page=100" | jq -rs '
  map(.jobs[]) | group_by(.name)[] | (map(.run_attempt) | max) as $last | .[]
  | select(.run_attempt == $last and .conclusion != "success") | "the job \(.name) ended as: \(.conclusion)"') ||
  failed_jobs="the run's jobs could not be listed"
failures=()
while IFS= read -r line; do
  [ -z "$line" ] || failures+=("$line")
done <<< "$failed_jobs"
[ -n "$failed_jobs" ] || [ "$conclusion" = success ] || failures+=("the run ended as: $conclusion")
[ "$DOWNLOAD" = success ] || failures+=("the reports could not all be downloaded")

"$home/tools/bin/python" -I "$scripts/summarize.py" "$REPORTS" ${failures[@]+"${failures[@]}"} > "$body" ||
  echo '## Incomplete: the reports could not be read' > "$body"
printf '\n[Log](%s)\n%s\n' "$log" "$MARKER" >> "$body"

# Unlike REST's /user, this also answers for the workflow's own token and for an app's.
AUTHOR=$(gh api graphql --raw-field 'query={viewer{login}}' | jq -er .data.viewer.login)
export AUTHOR

# Only a pull request whose newest commit was measured: a slow, older run must not replace a newer result.
numbers=$(gh api --paginate "$api/pulls?state=open&per_page=100" |
  jq -r '.[] | select(.head.sha == env.HEAD_SHA and .head.repo.full_name == env.HEAD_REPOSITORY) | .number')
for number in $numbers; do
  # The marker has a line to itself, which it does not in a reply that quotes the comment.
  comment=$(gh api --paginate "$api/issues/$number/comments" | jq -rs '
    add | map(select(.user.login == env.AUTHOR and any(.body | splits("\r?\n"); . == env.MARKER)))
    | last.id // empty')
  if [ -n "$comment" ]; then
    gh api --silent --method PATCH "$api/issues/comments/$comment" --field "body=@$body"
  else
    gh api --silent --method POST "$api/issues/$number/comments" --field "body=@$body"
  fi
done
