# shellcheck shell=bash
# Shows one line of progress in place of a command's output. Sourced by packages.sh.

# Reports on the step labelled $1 with the log $2, until standard input is closed. A terminal's line
# is updated every second; anything else gets a line after a second, and then every 30 seconds.
report_progress() {
  local tick_count=0 line
  while read -rt 1 || (($? > 128)); do
    tick_count=$((tick_count + 1))
    # Ninja starts each line with [finished/total].
    line="[$tick_count s] $1$(sed -nE 's|^\[([0-9]+)/([0-9]+)\].*|: \1 of \2|p' "$2" | tail -n 1)"
    if [[ -t 2 && ${TERM-dumb} != dumb ]]; then
      # Line wrapping is disabled, since a carriage return could not undo it.
      printf '\r\e[K\e[?7l%s\e[?7h' "$line" >&2
      trap 'printf "\r\e[K" >&2' EXIT
    elif ((tick_count % 30 == 1)); then
      echo "$line" >&2
    fi
  done
}

# Runs the command after the label $1, and prints its output to standard error only if it fails.
run_with_progress() (
  log_path=$(mktemp)
  trap 'rm "$log_path"' EXIT
  set +e -o pipefail
  # The subshell holds the pipe open until the command has ended.
  (set -e; "${@:2}" >"$log_path" 2>&1 </dev/null; exit) | (report_progress "$1" "$log_path")
  status=$?
  ((status == 0)) || { cat "$log_path" && echo "Failed with status $status: $1"; } >&2
  exit "$status"
)
