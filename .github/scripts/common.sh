# shellcheck shell=bash
# Sourced by the other scripts.
set -euo pipefail

scripts=$(dirname "${BASH_SOURCE[0]}")
home=$RUNNER_TEMP/tachograph

event() { python -I "$scripts/event.py" "$1"; }
shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
fail() {
  echo "::error::$1" >&2
  exit 2
}

# Add each line of the text to the array `options`.
add_options() {
  local line
  while IFS= read -r line; do
    [ -z "$line" ] || options+=("$line")
  done <<< "$1"
}

# The installed command, with its environments and builds in the folder that is cached.
tachograph() {
  TACHOGRAPH_ENV_DIR=$home/builds UV_PYTHON_INSTALL_DIR=$home/builds/pythons PATH=$PATH:$home/tools/bin \
    "$home/tools/bin/tachograph" "$@"
}
