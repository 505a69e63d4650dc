name: History

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

# One at a time, so that each run starts from the results of the last.
concurrency: history

jobs:
  measure:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: ./.github/actions/history
        with:
          budget: 140m
          machine: github-ubuntu
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

  publish:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      issues: write
      pages: write
    environment: github-pages
    steps:
      # Only for the Action itself.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/publish
