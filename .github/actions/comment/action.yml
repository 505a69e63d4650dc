name: tachograph comment
description: >-
  Keep one comment with tachograph's report up to date. Use it in a `workflow_run` workflow, which may write
  to pull requests from forks and runs none of their code.
inputs:
  token:
    description: A token that can read actions and write to pull requests.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install tachograph
      shell: bash
      run: |
        python -I -m venv "$RUNNER_TEMP/tachograph-venv"
        "$RUNNER_TEMP/tachograph-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - id: download
      uses: actions/download-artifact@v8
      with:
        pattern: tachograph-*
        path: ${{ runner.temp }}/tachograph-reports
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    # Also after a failed download, or an earlier "Passed" would stay.
    - if: ${{ !cancelled() }}
      name: Comment
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPORTS: ${{ runner.temp }}/tachograph-reports
        DOWNLOAD: ${{ steps.download.outcome }}
      run: PATH="$RUNNER_TEMP/tachograph-venv/bin:$PATH" bash "$GITHUB_ACTION_PATH/../../scripts/comment.sh"
