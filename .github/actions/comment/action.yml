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
    # Nothing comes from a cache, since this job can write.
    - name: Install tachograph
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../../scripts/install.sh" light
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
      run: bash "$GITHUB_ACTION_PATH/../../scripts/comment.sh"
