# shellcheck shell=bash
# Shared by run and run_extended, which source it in the root of the checkout.

source cmake/packages.sh
print_step() { echo "== $1 (at $SECONDS s)"; }
# Huge pages speed up compilers by about a tenth. Tests that measure memory must run without them.
with_huge_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"; }
# One translation unit for each target parses and instantiates each header once.
one_unit=CMAKE_UNITY_BUILD_BATCH_SIZE=0

create_conda_environment() {
  [[ -d build/conda ]] || micromamba create --quiet --yes -p "$PWD/build/conda" -f cmake/environment.yml
}
run_in_conda() { micromamba run -p "$PWD/build/conda" "$@"; }
