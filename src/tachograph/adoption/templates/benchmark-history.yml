name: Benchmark history

on:
  push:
    branches: [<BRANCH>]
  workflow_dispatch:

permissions: {}

# One at a time, so that each run starts from the results of the last.
concurrency: benchmark-history

jobs:
  measure:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "<PYTHON>" }
      - uses: <ACTION>/.github/actions/history@<REVISION>
        with:
          config: <CONFIG>

  # Only this job can write, and it runs none of the project's code.
  publish:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      issues: write
      id-token: write # for Pages
      pages: write # for Pages
    environment: github-pages # for Pages
    steps:
      - uses: <ACTION>/.github/actions/publish@<REVISION>
        with:
          pages: <PAGES>
