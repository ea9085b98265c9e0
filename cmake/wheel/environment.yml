# The toolchain of the portable wheels. The sysroot sets the oldest supported glibc.
channels: [conda-forge]
dependencies:
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - cli11
  - fmt
  - libutf8proc
  - nlohmann_json
  # Later builds need a newer libstdc++ than manylinux_2_28 allows.
  - tbb-devel=2021.6
  - xsimd=14
  - xxhash
  - zlib
