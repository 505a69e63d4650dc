#!/usr/bin/env bash
# Open and close issues for the steps that store.sh unpacked.
# shellcheck source=.github/scripts/common.sh
source "$(dirname "$0")/common.sh"

tachograph alert "$home/history/steps.json" ${SITE:+"--site=$SITE"}
