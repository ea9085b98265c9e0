# Sets the compile options of `target`. Only the C++20 requirement propagates to dependent projects.
function(weald_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE
    ${weald_SOURCE_DIR}/include ${weald_SOURCE_DIR}/engine)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE
    # Fused or reordered arithmetic would give different models on different machines.
    -fno-fast-math -ffp-contract=off
    -fopenmp-simd  # Enables `#pragma omp simd` without the OpenMP runtime.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>  # Sanitizers prevent vectorising `omp simd` loops.
    -Wall -Wextra -Wpedantic -Wshadow
    $<$<BOOL:${WEALD_WARNINGS_AS_ERRORS}>:-Werror>
    # Compile with -O3 if the parent project sets no build type.
    $<$<CONFIG:>:-O3>)
endfunction()
