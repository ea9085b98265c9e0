#!/usr/bin/env bash
# Runs the tests that depend on scikit-learn's version with the oldest and the newest supported
# release. Run `./run test` first. Needs micromamba, since the newest release needs Python 3.12.
# Usage: run_sklearn_versions.sh WHEEL, with the stable-ABI wheel from `./run wheel`
set -euo pipefail
wheel_path=$(realpath "$1")
cd "$(dirname "$0")/../.."
build_directory=$PWD/build/release
python=${PYTHON-$build_directory/venv/bin/python}
output_directory=$PWD/build/sklearn-versions
pip_options=(--quiet --disable-pip-version-check --no-compile --root-user-action=ignore)
mkdir -p "$output_directory"

# Runs pytest with the interpreter $1 and the PYTHONPATH $2, on these and any further test files.
run_tests() {
  PYTHONPATH=$2 "$1" -m pytest -q -p no:cacheprovider \
    tests/python/test_{ecosystem,exporters,import{,_categories,_command},parameters,sklearn_api,to_sklearn}.py "${@:3}"
}

test_oldest_release() {
  "$python" -m pip install "${pip_options[@]}" --no-deps --upgrade \
    --target "$output_directory/oldest" scikit-learn==1.6.0
  run_tests "$python" "$output_directory/oldest:$build_directory/python" tests/python/test_frames.py
}

test_newest_release() {
  local environment=$output_directory/newest
  [[ -d $environment ]] ||
    micromamba create --quiet --yes -p "$environment" -c conda-forge python=3.12 pip
  local install=("$environment/bin/python" -m pip install "${pip_options[@]}")
  "${install[@]}" -r tests/python/requirements-newest-sklearn.txt "$wheel_path"
  # pip skips a wheel whose version is already installed.
  "${install[@]}" --force-reinstall --no-deps "$wheel_path"
  tests/package/check_installation.sh "$environment" "$build_directory/bin/weald"
  run_tests "$environment/bin/python" "" tests/python/test_shap_package.py
}

test_oldest_release >"$output_directory/oldest.log" 2>&1 &
oldest_pid=$!
test_newest_release >"$output_directory/newest.log" 2>&1 &
status=0
wait $! || status=1
wait "$oldest_pid" || status=1
tail -n "$((status ? 100 : 1))" "$output_directory"/{oldest,newest}.log
exit "$status"
