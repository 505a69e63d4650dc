name: tachograph
description: Fail a pull request that makes an asv benchmark slower. Needs no write permission and no secret.
inputs:
  base:
    description: The commit to compare with. Default, the one that the pull request, merge group or push builds on.
    default: ""
  arguments:
    description: More arguments for `tachograph continuous`, one to a line, such as `--threshold=5`.
    default: ""
  shard:
    description: This job's share of the suite, as i/n.
    default: 1/1
  job:
    description: The name that shards of one comparison share. Default, the job's id and its other matrix values.
    default: ""
runs:
  using: composite
  # Text from the event goes through variables and files, never into a script.
  # `python -I` keeps the checkout's modules from standing in for Python's own.
  steps:
    - id: register
      name: Name the job
      shell: bash
      env:
        JOB: ${{ inputs.job }}
        SHARD: ${{ inputs.shard }}
        MATRIX: ${{ toJSON(matrix) }}
        STRATEGY: ${{ toJSON(strategy) }}
      run: python -I "$GITHUB_ACTION_PATH/.github/scripts/register.py"
    # Only this step is given the token, and it runs none of the pull request's code.
    - name: Read the description
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        FOLDER: ${{ steps.register.outputs.folder }}
      run: bash "$GITHUB_ACTION_PATH/.github/scripts/description.sh" > "$FOLDER/description.txt"
    - name: Install tachograph
      shell: bash
      run: |
        python -I -m venv "$RUNNER_TEMP/tachograph-venv"
        "$RUNNER_TEMP/tachograph-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Compare
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        ARGUMENTS: ${{ inputs.arguments }}
        SHARD: ${{ inputs.shard }}
        JOB: ${{ steps.register.outputs.job }}
        ARTIFACT: ${{ steps.register.outputs.artifact }}
        FOLDER: ${{ steps.register.outputs.folder }}
      run: PATH="$PATH:$RUNNER_TEMP/tachograph-venv/bin" bash "$GITHUB_ACTION_PATH/.github/scripts/compare.sh"
    - if: ${{ !cancelled() && steps.register.outcome == 'success' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.register.outputs.artifact }}
        path: ${{ steps.register.outputs.folder }}/${{ steps.register.outputs.artifact }}.*
        if-no-files-found: error
