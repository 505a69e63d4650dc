name: tachograph history
description: >-
  Measure the commits that have no results yet. Needs no write permission: the publish Action, in a job after this
  one, stores what it found.
inputs:
  config:
    description: The path of asv.conf.json. Default, the one in or below the checkout's top folder.
    default: ""
  commits:
    description: The commits and ranges to measure, one to a line.
    default: HEAD --max-count=30
  budget:
    description: Start no commit that would end later than this.
    default: 30m
  machine:
    description: The name that results are stored under. Default, such as github-Linux-X64.
    default: ""
  branch:
    description: The branch that holds the results.
    default: benchmark-results
  arguments:
    description: More arguments for `tachograph run`, one to a line.
    default: ""
  cache:
    description: Whether to keep tachograph's install and the project's builds in GitHub's cache.
    default: "true"
runs:
  using: composite
  steps:
    - id: keys
      name: Name the caches
      if: inputs.cache == 'true'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        CONFIG: ${{ inputs.config }}
      run: python -I "$GITHUB_ACTION_PATH/../../scripts/cache_keys.py"
    - id: tools
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tachograph/tools
        key: ${{ steps.keys.outputs.tools }}
    - name: Install tachograph
      if: steps.tools.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../../scripts/install.sh"
    # Before any of the project's code runs.
    - if: steps.keys.outputs.save == 'true' && steps.tools.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tachograph/tools
        key: ${{ steps.keys.outputs.tools }}
    # Never what the gate saved.
    - id: builds
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tachograph/builds
        key: tachograph-history-${{ steps.keys.outputs.builds }}-${{ github.sha }}
        restore-keys: tachograph-history-${{ steps.keys.outputs.builds }}-
    - id: measure
      name: Measure
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        BRANCH: ${{ inputs.branch }}
        BUDGET: ${{ inputs.budget }}
        COMMITS: ${{ inputs.commits }}
        CONFIG: ${{ inputs.config }}
        MACHINE: ${{ inputs.machine }}
      run: bash "$GITHUB_ACTION_PATH/../../scripts/measure.sh"
    - if: ${{ !cancelled() && steps.measure.outputs.packed == 'true' }}
      uses: actions/upload-artifact@v7
      with:
        name: benchmark-history
        path: ${{ runner.temp }}/tachograph/history.tar
        overwrite: true
    - id: trim
      name: Keep the newest builds
      if: ${{ !cancelled() && steps.keys.outputs.save == 'true' && steps.builds.outputs.cache-hit != 'true' }}
      shell: bash
      run: python -I "$GITHUB_ACTION_PATH/../../scripts/trim_builds.py"
    - if: ${{ !cancelled() && steps.trim.outputs.any == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tachograph/builds
        key: ${{ steps.builds.outputs.cache-primary-key }}
