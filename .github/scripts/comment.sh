#!/usr/bin/env bash
# Keep one comment on a pull request up to date from the reports in $REPORTS.
#
# The reports were written beside the pull request's code, so they are only data: the Markdown is rendered here,
# and the pull request is found from GitHub's own record of the run.
set -euo pipefail

marker='<!-- tachograph -->'
api=repos/$GITHUB_REPOSITORY
body=$(mktemp)

shopt -s nullglob
tachograph merge "$REPORTS"/*/*.json "$REPORTS"/*.json --markdown "$body" > /dev/null 2>&1 || true
[ -s "$body" ] || echo '## Incomplete: the comparison could not be done' > "$body"
printf '\n[Log](%s)\n%s\n' "$RUN_URL" "$marker" >> "$body"

# Only a pull request whose newest commit was measured: a slow, older run must not replace a newer result.
numbers=$(gh api --paginate "$api/pulls?state=open&per_page=100" |
  jq -r '.[] | select(.head.sha == env.HEAD_SHA and .head.repo.full_name == env.HEAD_REPOSITORY) | .number')
for number in $numbers; do
  comment=$(gh api --paginate "$api/issues/$number/comments" | jq -rs --arg marker "$marker" \
    'add | map(select(.user.login == "github-actions[bot]" and (.body | contains($marker)))) | .[0].id // empty')
  if [ -n "$comment" ]; then
    gh api --silent --method PATCH "$api/issues/comments/$comment" --field "body=@$body"
  else
    gh api --silent --method POST "$api/issues/$number/comments" --field "body=@$body"
  fi
done
