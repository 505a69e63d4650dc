name: Benchmarks

on:
  pull_request:
    # `edited` follows the description's Accept-Regression: lines, and a change of base branch.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The required check. It has no `if`, since a skipped job counts as a pass.
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Take the gate from the base, so that a change is not its own judge
        env:
          BASE: ${{ github.event.merge_group.base_sha || 'HEAD^' }}
        run: |
          rm -rf .base
          git worktree add --detach .base "$BASE"
      - uses: ./.base
        with:
          arguments: --profile
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
