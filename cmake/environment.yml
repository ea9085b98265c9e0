# A current toolchain from conda-forge, with Apache Arrow for Parquet.
channels: [conda-forge]
dependencies:
  - clangxx_linux-64=21
  - compiler-rt=21
  - cmake
  - ninja
  - cli11
  - fmt
  - gmock
  - libparquet
  - libutf8proc
  - nlohmann_json
  - tbb-devel
  - xsimd=14
  - xxhash
  - zlib
