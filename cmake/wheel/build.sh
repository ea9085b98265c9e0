#!/usr/bin/env bash
# Builds the sdist, and from it a manylinux_2_28 wheel for each Python version.
# The wheel of 3.12 uses the stable ABI, so it also serves later versions. Needs micromamba.
# Usage: [WEALD_DIST_DIRECTORY=dist] build.sh [PYTHON_VERSION...]
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=cmake/progress.sh
source cmake/progress.sh
work_directory=$PWD/build/manylinux
toolchain=$work_directory/toolchain
output_directory=${WEALD_DIST_DIRECTORY-dist}
(($#)) || set -- 3.12 3.11

create_toolchain() {
  [[ -d $toolchain ]] || micromamba create --yes -p "$toolchain" -f cmake/wheel/environment.yml
}

# Creates the environment $1, with Python $2 and the build tools.
create_python_environment() {
  [[ -d $1 ]] || micromamba create --yes -p "$1" -c conda-forge "python=$2" pip
  "$1/bin/python" -m pip install -r cmake/wheel/requirements.txt
}

# Builds the sdist with the interpreter $1, unpacks it, and collects the bundled code's licenses.
prepare_sources() {
  rm -rf "$work_directory"/{build,licenses,sdist,source}
  mkdir -p "$output_directory" "$work_directory"/{licenses,source}
  "$1" -m build --no-isolation --sdist --outdir "$work_directory/sdist"
  cp "$work_directory"/sdist/*.tar.gz "$output_directory"
  tar -xmf "$work_directory"/sdist/*.tar.gz --strip-components=1 -C "$work_directory/source"
  local name package_directory
  for name in cli11 fmt libutf8proc nlohmann_json tbb xsimd xxhash; do
    package_directory=$(grep -hoP '"extracted_package_dir": "\K[^"]+' "$toolchain/conda-meta/$name"-[0-9]*.json)
    cp -r "$package_directory/info/licenses" "$work_directory/licenses/$name"
  done
}

# Builds a wheel with the tools in the directory $1. manylinux_2_28's libstdc++ predates C++20, so
# each module has a private copy.
build_wheel() {
  rm -rf "$work_directory/unrepaired"
  micromamba run -p "$toolchain" env -u CFLAGS -u CPPFLAGS CXXFLAGS="-isystem $toolchain/include" \
    LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--as-needed" PATH="$toolchain/bin:$1:$PATH" \
    "$1/python" -m build --no-isolation --wheel --outdir "$work_directory/unrepaired" \
    -Cbuild-dir="$work_directory/build" -Ccmake.define.WEALD_LICENSE_DIRECTORY="$work_directory/licenses" \
    "$work_directory/source"
  AUDITWHEEL_LD_LIBRARY_PATH=$toolchain/lib PATH=$1:$PATH "$1/auditwheel" repair --only-plat \
    --plat manylinux_2_28_x86_64 --wheel-dir "$output_directory" "$work_directory"/unrepaired/*.whl
}

run_with_progress "Installing the toolchain" create_toolchain
for version; do
  run_with_progress "Installing Python $version" create_python_environment "$work_directory/$version" "$version"
done
run_with_progress "Building the sdist" prepare_sources "$work_directory/$1/bin/python"
for version; do
  run_with_progress "Building the wheel for Python $version" build_wheel "$work_directory/$version/bin"
done
ls -1 "$output_directory"/*
