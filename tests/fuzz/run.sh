#!/usr/bin/env bash
# Fuzzes each file reader, with a seed corpus of small valid files.
# Usage: run.sh BUILD_DIRECTORY LIBFUZZER_OPTIONS, such as -max_total_time=600
# The environment variable WEALD_FUZZ optionally selects a space-separated subset of the readers.
set -euo pipefail
tests_directory=$(cd "$(dirname "$0")/.." && pwd)
bin_directory=$(cd "$1/bin" && pwd)
mkdir -p "$1"/fuzz/{model,prepared,checkpoint,csv,strings}
cd "$1/fuzz"

run_weald() { "$bin_directory/weald" "$@" >/dev/null 2>&1; }
head -n 13 "$tests_directory/tables/mixed.csv" >csv/mixed
printf 'sep=;\r\n"a";"b ""c"""\r\n1,5;"x\ny"\r\n;\r\n' >csv/spreadsheet
printf '765 kg\n-$3\n1,5\nNA\n2024-01-31T09:30:00.5+01:00\n-1 days +23:00:00\n' >strings/mixed
cp "$tests_directory"/storage/*.weald model
run_weald train csv/mixed --target float --task regression --group level --quantiles --trees 2 -o model/kept
run_weald prepare csv/mixed --target level,flag --weight float -o prepared/classes
run_weald prepare csv/mixed --target double --group level -o prepared/values
cp "$tests_directory/storage/version3_survival.prepared" prepared
cp "$tests_directory/storage/version1.checkpoint" checkpoint

run_fuzzer() {
  WEALD_FUZZ=$1 "$bin_directory/weald_fuzz" -max_len=8192 -timeout=20 "${@:2}" "$1" >"$1.log" 2>&1 ||
    { tail -n 40 "$1.log"; return 1; }
  echo "$1: $(tail -n 1 "$1.log")"
}
export -f run_fuzzer
export bin_directory
# shellcheck disable=SC2086
printf '%s\n' ${WEALD_FUZZ:-model prepared checkpoint csv strings} | xargs -P "$(nproc)" -I{} bash -c 'run_fuzzer "$@"' - {} "${@:2}"
