#!/usr/bin/env bash
# Installs the last commit from its git+file URL with the system's toolchain, and runs the main job.
# Run `./run test` first.
set -euo pipefail
cd "$(dirname "$0")/../.."
environment=build/git-install
python3 -m venv --clear --without-pip "$environment"
# The dependencies come from the tests' environment, which does not contain Weald.
realpath build/release/venv/lib/python*/site-packages >"$(echo "$environment"/lib/python*/site-packages)/tests.pth"
"$environment/bin/python" -m pip install --quiet --disable-pip-version-check "git+file://$PWD"
tests/package/check_installation.sh "$environment" build/release/bin/weald
