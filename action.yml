name: tachograph
description: Fail a pull request that makes an asv benchmark slower. Needs no write permission and no secret.
inputs:
  base:
    description: The commit to compare with. Default, the merge base of the pull request.
    default: ""
  arguments:
    description: More arguments for `tachograph continuous`, one to a line, such as `--threshold=5`.
    default: ""
  shard:
    description: This job's share of the suite, as i/n.
    default: 1/1
runs:
  using: composite
  steps:
    - name: Install tachograph
      shell: bash
      run: |
        python -m venv "$RUNNER_TEMP/tachograph-venv"
        "$RUNNER_TEMP/tachograph-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - id: compare
      name: Compare
      shell: bash
      # Text from the event goes through variables, never into the script.
      env:
        BASE: ${{ inputs.base }}
        TARGET: ${{ github.event.pull_request.base.sha }}
        DESCRIPTION: ${{ github.event.pull_request.body }}
        ARGUMENTS: ${{ inputs.arguments }}
        SHARD: ${{ inputs.shard }}
      run: PATH="$PATH:$RUNNER_TEMP/tachograph-venv/bin" bash "$GITHUB_ACTION_PATH/.github/scripts/compare.sh"
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: tachograph-${{ steps.compare.outputs.shard }}
        path: ${{ runner.temp }}/tachograph-report/*.json
        overwrite: true
