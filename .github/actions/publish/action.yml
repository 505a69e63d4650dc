name: tachograph publish
description: >-
  Store what the history Action measured on a branch, deploy the site and open an issue for each regression.
  It needs no checkout, runs none of the project's code and restores no cache.
inputs:
  branch:
    description: The branch that holds the results, as given to the history Action.
    default: benchmark-results
  pages:
    description: Whether to deploy the site to GitHub Pages, in place of whatever is there.
    default: "true"
  alerts:
    description: Whether to open and close issues.
    default: "true"
  token:
    description: A token that can write contents and issues.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v8
      with:
        name: benchmark-history
        path: ${{ runner.temp }}/tachograph/download
    - id: store
      name: Store the results
      shell: bash
      env:
        BRANCH: ${{ inputs.branch }}
        TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/../../scripts/store.sh"
    # Pages refuses a name that an earlier attempt has used too.
    - if: inputs.pages == 'true' && steps.store.outputs.site == 'true'
      uses: actions/upload-pages-artifact@v5
      with:
        name: github-pages-${{ github.run_attempt }}
        path: ${{ runner.temp }}/tachograph/history/html
    - id: deploy
      if: inputs.pages == 'true' && steps.store.outputs.site == 'true'
      uses: actions/deploy-pages@v5
      with:
        artifact_name: github-pages-${{ github.run_attempt }}
    # Also where Pages is not set up yet.
    - name: Install tachograph
      if: ${{ !cancelled() && inputs.alerts == 'true' && steps.store.outputs.steps == 'true' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../../scripts/install.sh" light
    - name: Open and close issues
      if: ${{ !cancelled() && inputs.alerts == 'true' && steps.store.outputs.steps == 'true' }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        SITE: ${{ steps.deploy.outputs.page_url }}
      run: bash "$GITHUB_ACTION_PATH/../../scripts/alert.sh"
