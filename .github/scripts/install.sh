#!/usr/bin/env bash
# Install tachograph with uv. With `light`, install only what reading a report and calling GitHub take.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

source=$(cd "$scripts/../.." && pwd -P)
rm -rf "$home/tools" "$home/uv"
python -I -m pip install --quiet --disable-pip-version-check --target "$home/uv" 'uv>=0.9,<1'
# The checkout's own settings for uv are not meant for tachograph.
export UV_NO_CONFIG=1 UV_NO_CACHE=1 VIRTUAL_ENV=$home/tools
uv=$home/uv/bin/uv
# The job's Python if it is new enough. Otherwise uv finds or fetches one, into the folder that is cached.
python=$(python -I -c 'import sys; print(sys.executable if sys.version_info >= (3, 15) else "3.15")')
UV_PYTHON_INSTALL_DIR=$VIRTUAL_ENV/pythons "$uv" venv --quiet --no-project --allow-existing --python "$python" "$VIRTUAL_ENV"

# Editable, so that a cached install serves every revision with the same dependencies.
if [ "${1:-}" = light ]; then
  "$uv" pip install --quiet pydantic requests rich typer
  "$uv" pip install --quiet --no-deps --editable "$source"
else
  "$uv" pip install --quiet --editable "$source"
  mv "$uv" "$VIRTUAL_ENV/bin" # for -E uv:VERSION
  # This leaves bytecode in the cache for just the modules that a comparison imports.
  "$VIRTUAL_ENV/bin/python" -I -c 'import tachograph.cli, tachograph.gate.command, tachograph.report.terminal
import build, installer, scipy.special, virtualenv'
fi
