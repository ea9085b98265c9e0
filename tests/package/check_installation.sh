#!/usr/bin/env bash
# Runs the main job through the package and the command that pip installed into ENVIRONMENT, outside
# the checkout. The model must equal that of the command REFERENCE, byte for byte.
# Usage: check_installation.sh ENVIRONMENT REFERENCE
set -euo pipefail
bin_directory=$(realpath "$1/bin")
reference_command=$(realpath "$2")
work_directory=$(mktemp -d)
trap 'rm -r "$work_directory"' EXIT
cp "$(dirname "$0")/../../docs/examples/penguins.csv" "$work_directory"
cd "$work_directory"
unset PYTHONPATH

"$bin_directory/weald" train penguins.csv --target species -o installed.weald >/dev/null
"$reference_command" train penguins.csv --target species -o reference.weald >/dev/null
cmp installed.weald reference.weald
"$bin_directory/weald" predict installed.weald penguins.csv -o predictions.csv
"$bin_directory/python" - <<'PYTHON'
import sys

import pandas as pd

import weald

assert weald.__file__.startswith(sys.prefix), weald.__file__
X = pd.read_csv("penguins.csv")
y = X.pop("species")
expected = pd.read_csv("predictions.csv")["prediction"].tolist()
assert weald.load("installed.weald").predict(X).tolist() == expected
assert weald.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.95
PYTHON
echo "$1: the same model and predictions"
