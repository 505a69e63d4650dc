name: Benchmark comment

on:
  workflow_run:
    workflows: [Benchmarks]
    types: [completed]

permissions: {}

concurrency: comment-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    # A cancelled run counts too: it must not leave an earlier "Passed" standing.
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      # This checks out the default branch, never the pull request.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/comment
