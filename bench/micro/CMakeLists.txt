find_package(benchmark REQUIRED)
add_executable(weald_bench forest_bench.cpp)
weald_compile_options(weald_bench)
target_link_libraries(weald_bench PRIVATE weald::weald benchmark::benchmark_main)
# A shared build does not export the kernels.
if(NOT BUILD_SHARED_LIBS)
  target_sources(weald_bench PRIVATE kernel_bench.cpp)
endif()
