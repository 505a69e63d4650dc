# A workflow of its own, since the gate's comment answers for every job beside the gate.
name: Stock asv

on: pull_request

permissions:
  contents: read

concurrency:
  group: asv-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Advisory: stock asv is too noisy to block a merge.
  asv:
    continue-on-error: true
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Compare with the base
        run: |
          # asv continuous overwrites both commits' stored results, so it gets a scratch folder.
          jq --arg folder "$RUNNER_TEMP/results" '.results_dir = $folder | .branches = ["HEAD"]' \
            asv.conf.json > scratch.conf.json
          base=$(bash .github/scripts/base.sh)
          status=0
          asv continuous --config scratch.conf.json --factor 1.5 "$base" HEAD || status=$?
          # Indented, so that Markdown shows benchmark names as text.
          asv compare --config scratch.conf.json --factor 1.5 --split "$base" HEAD |
            sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
