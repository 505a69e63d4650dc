name: Benchmark comment

on:
  workflow_run:
    workflows: [Benchmark gate]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

concurrency: benchmark-comment-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
      - uses: <ACTION>/.github/actions/comment@<REVISION>
