#!/usr/bin/env bash
# Checks that emulated baseline x86-64, AVX2 and AArch64 CPUs produce the same digests as the host.
# Usage: emulate.sh NATIVE_DIGEST ARM_DIGEST
set -euo pipefail
expected=$("$1" 2>/dev/null)
log_path=$(mktemp)
trap 'rm -f "$log_path"' EXIT

check_digests() {
  local isa_name=$1 actual
  shift
  actual=$("$@" 2>"$log_path")
  diff <(echo "$expected") <(echo "$actual")
  grep -qx "$isa_name" "$log_path"
  echo "$isa_name: the same bytes in $(wc -l <<<"$actual") scenarios"
}

check_digests baseline qemu-x86_64 -cpu Opteron_G1 "$1"
check_digests avx2 qemu-x86_64 -cpu Haswell "$1"
check_digests neon qemu-aarch64 "$2"
