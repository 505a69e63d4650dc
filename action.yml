name: tachograph
description: Fail a pull request that makes a benchmark slower. Needs no write permission and no secret.
inputs:
  config:
    description: The path of asv.conf.json. Default, the one in or below the checkout's top folder.
    default: ""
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
  cache:
    description: Whether to keep tachograph's install and the project's builds in GitHub's cache.
    default: "true"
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
    - id: keys
      name: Name the caches
      if: inputs.cache == 'true'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        CONFIG: ${{ inputs.config }}
      run: python -I "$GITHUB_ACTION_PATH/.github/scripts/cache_keys.py"
    - id: tools
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tachograph/tools
        key: ${{ steps.keys.outputs.tools }}
    - name: Install tachograph
      if: steps.tools.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/scripts/install.sh"
    # Before any of the project's code runs.
    - if: steps.keys.outputs.save == 'true' && steps.tools.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tachograph/tools
        key: ${{ steps.keys.outputs.tools }}
    - id: builds
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tachograph/builds
        key: tachograph-gate-${{ steps.keys.outputs.builds }}
        restore-keys: tachograph-history-${{ steps.keys.outputs.builds }}-
    - name: Compare
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        BASE: ${{ inputs.base }}
        ARGUMENTS: ${{ inputs.arguments }}
        SHARD: ${{ inputs.shard }}
        JOB: ${{ steps.register.outputs.job }}
        ARTIFACT: ${{ steps.register.outputs.artifact }}
        FOLDER: ${{ steps.register.outputs.folder }}
      run: bash "$GITHUB_ACTION_PATH/.github/scripts/compare.sh"
    - if: ${{ !cancelled() && steps.register.outcome == 'success' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.register.outputs.artifact }}
        path: ${{ steps.register.outputs.folder }}/${{ steps.register.outputs.artifact }}.*
        if-no-files-found: error
    - id: trim
      name: Keep the newest builds
      if: ${{ !cancelled() && steps.keys.outputs.save == 'true' && steps.builds.outputs.cache-matched-key == '' }}
      shell: bash
      run: python -I "$GITHUB_ACTION_PATH/.github/scripts/trim_builds.py"
    - if: ${{ !cancelled() && steps.trim.outputs.any == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tachograph/builds
        key: ${{ steps.builds.outputs.cache-primary-key }}
