name: Benchmark gate

on:
  pull_request:
    # `edited` follows the description's Accept-Regression: lines.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: benchmark-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-python@v7
        with: { python-version: "<PYTHON>" }
      - uses: <ACTION>@<REVISION>
        with:
          config: <CONFIG>
