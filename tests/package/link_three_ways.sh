#!/usr/bin/env bash
# Links C++ and C programs against BUILD_DIRECTORY with find_package and with pkg-config, and runs the
# Rust tests against it.
# Without BUILD_DIRECTORY, it first builds a shared library with add_subdirectory, and installs that.
# That library has the POSIX platform layer, which no other test uses.
# Usage: link_three_ways.sh WORK_DIRECTORY [BUILD_DIRECTORY]
set -euo pipefail
script_directory=$(cd "$(dirname "$0")" && pwd)
source_directory=$(cd "$script_directory/../.." && pwd)
work_directory=$1

check_output() { "$1" | grep -x 'class: 1'; }
build_consumer() {
  cmake -S "$script_directory/$1" -B "${@:2}"
  cmake --build "$2" --parallel "$(nproc)"
  check_output "$2/consumer"
}

mkdir -p "$work_directory"
cd "$work_directory"
rm -rf installed moved by_package c_by_package
if (($# == 1)); then
  build_consumer consumer by_subdirectory -DWEALD_SOURCE="$source_directory" -DBUILD_SHARED_LIBS=ON -DWEALD_INSTALL=ON \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= -DWEALD_PLATFORM=posix \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DWEALD_X86_KERNEL_COUNT=1
  # The library must export exactly the C functions that the header declares.
  diff <(sed 's|//.*||' "$source_directory/include/weald/weald.h" | grep -oP 'weald_\w+(?=\()' | sort) \
    <(nm -D --defined-only --format=just-symbols by_subdirectory/weald/engine/libweald.so | grep '^weald_' | sort)
fi
cmake --install "${2-by_subdirectory}" --prefix installed
mv installed moved
if [[ -e moved/bin/weald ]]; then
  moved/bin/weald completion bash | cmp - moved/share/bash-completion/completions/weald
  moved/bin/weald completion fish | cmp - moved/share/fish/vendor_completions.d/weald.fish
  moved/bin/weald completion zsh | cmp - moved/share/zsh/site-functions/_weald
fi
library_directory=$(dirname "$(find moved -name pkgconfig)")

build_consumer consumer by_package -DCMAKE_PREFIX_PATH="$PWD/moved"
build_consumer c_consumer c_by_package -DCMAKE_PREFIX_PATH="$PWD/moved"

read -ra flags < <(PKG_CONFIG_PATH=$library_directory/pkgconfig pkg-config --cflags --libs weald)
"${CXX:-c++}" -std=c++20 -Wall -Wextra -Werror "$source_directory/docs/examples/link.cpp" "${flags[@]}" -o by_pkg_config
"${CC:-cc}" -std=c99 -Wall -Wextra -Wpedantic -Werror "$source_directory/docs/examples/link.c" "${flags[@]}" -o c_by_pkg_config
read -ra flags < <(PKG_CONFIG_PATH=$library_directory/pkgconfig pkg-config --libs-only-L --libs-only-l weald)
rustc --edition 2021 --test -D warnings "$source_directory/tests/c/rust_test.rs" "${flags[@]}" -o rust_test
export LD_LIBRARY_PATH=$library_directory
check_output ./by_pkg_config
check_output ./c_by_pkg_config
./rust_test
