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
        python -m venv "$RUNNER_TEMP/tachograph-venv"
        "$RUNNER_TEMP/tachograph-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - uses: actions/download-artifact@v5
      with:
        pattern: tachograph-*
        path: ${{ runner.temp }}/tachograph-reports
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    - name: Comment
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPORTS: ${{ runner.temp }}/tachograph-reports
        HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
        HEAD_REPOSITORY: ${{ github.event.workflow_run.head_repository.full_name }}
        RUN_URL: ${{ github.event.workflow_run.html_url }}
      run: PATH="$PATH:$RUNNER_TEMP/tachograph-venv/bin" bash "$GITHUB_ACTION_PATH/../../scripts/comment.sh"
