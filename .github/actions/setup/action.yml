name: Set up
description: Python and .venv, with the CPU build of torch.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        cache: pip
        cache-dependency-path: |
          constraints.txt
          asv.conf.json
    - shell: bash
      env:
        PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      run: |
        make venv
        echo "PIP_EXTRA_INDEX_URL=$PIP_EXTRA_INDEX_URL" >> "$GITHUB_ENV"
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
