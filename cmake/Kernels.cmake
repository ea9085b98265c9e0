# Builds kernels.cpp once for each instruction set, and lists the objects in WEALD_KERNEL_OBJECTS.
find_package(xsimd REQUIRED)
set(WEALD_KERNEL_FLAGS "" CACHE STRING "More compiler flags for the kernels, as a list")
set(WEALD_X86_KERNEL_COUNT 3 CACHE STRING "How many of baseline, AVX2 and AVX-512 to build")

function(weald_add_kernels isa)
  set(target weald_kernels_${isa})
  add_library(${target} OBJECT ${weald_SOURCE_DIR}/engine/kernels/kernels.cpp)
  weald_compile_options(${target})
  target_link_libraries(${target} PRIVATE xsimd)
  target_compile_definitions(${target} PRIVATE WEALD_ISA=${isa})
  # Optimised in every build type, because xsimd's functions must be inlined: the linker would
  # otherwise merge copies built for different instruction sets. Hot loops use explicit SIMD.
  target_compile_options(${target} PRIVATE
    $<IF:$<CONFIG:Debug>,-O1,-O3> -fno-tree-vectorize -fno-lto ${WEALD_KERNEL_FLAGS} ${ARGN})
  set(WEALD_KERNEL_OBJECTS ${WEALD_KERNEL_OBJECTS} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  weald_add_kernels(neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  weald_add_kernels(baseline)
  if(WEALD_X86_KERNEL_COUNT GREATER 1)
    weald_add_kernels(avx2 -mavx2 -mbmi2)
  endif()
  if(WEALD_X86_KERNEL_COUNT GREATER 2)
    weald_add_kernels(avx512 -mbmi2 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  endif()
else()
  message(FATAL_ERROR "Weald runs on x86-64 and 64-bit Arm, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
