name: Benchmarks

on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The required check.
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: ./
        with:
          arguments: --profile
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

  # Advisory: stock asv is too noisy to block a merge.
  asv:
    continue-on-error: true
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Compare with the merge base
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
        run: |
          # asv continuous overwrites both commits' stored results, so it gets a scratch folder.
          jq --arg folder "$RUNNER_TEMP/results" '.results_dir = $folder | .branches = ["HEAD"]' \
            asv.conf.json > scratch.conf.json
          base=$(git merge-base "$TARGET" HEAD)
          status=0
          asv continuous --config scratch.conf.json --factor 1.5 "$base" HEAD || status=$?
          # Indented, so that Markdown shows benchmark names as text.
          asv compare --config scratch.conf.json --factor 1.5 --split "$base" HEAD |
            sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
