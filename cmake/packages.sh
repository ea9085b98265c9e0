# shellcheck shell=bash
# The Debian and Ubuntu packages that each kind of build needs. Sourced by the project's scripts.

# shellcheck source=cmake/progress.sh
source "$(dirname "${BASH_SOURCE[0]}")/progress.sh"

build_packages=(g++ cmake ninja-build libtbb-dev libxsimd-dev libxxhash-dev libcli11-dev libfmt-dev
  zlib1g-dev libutf8proc-dev nlohmann-json3-dev)
test_packages=(chromium libgtest-dev libgmock-dev pkg-config python3-dev python3-venv time)
command -v rustc >/dev/null || test_packages+=(rustc)  # rustup may have installed it.
bench_packages=(libbenchmark-dev)
comparison_packages=(python3-dev python3-venv r-cran-ranger dataset-fashion-mnist time)

# Installs the given packages that are missing.
# Does nothing without apt-get; CMake then reports the missing dependencies.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() sudo_prefix=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    sudo_prefix=(sudo)
    # Asks for the password now, since the progress line would overwrite the prompt.
    sudo --prompt "Password of %p, to install ${missing[*]}: " true
  fi
  run_with_progress "Updating the package lists" "${sudo_prefix[@]}" apt-get update -qq
  run_with_progress "Installing ${missing[*]}" "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
