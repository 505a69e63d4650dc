name: Benchmarks

on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  asv:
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
