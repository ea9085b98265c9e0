# Tests of the C API. tests/package builds and runs rust_test.rs against the installed library.
enable_language(C)
find_package(Threads REQUIRED)

function(weald_link_c_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes
    $<$<BOOL:${WEALD_WARNINGS_AS_ERRORS}>:-Werror>)
  target_link_libraries(${target} PRIVATE weald::weald)
endfunction()

foreach(name IN ITEMS arrow errors forest survival table)
  add_executable(weald_c_${name}_test ${name}_test.c support.c)
  weald_link_c_target(weald_c_${name}_test)
  target_link_libraries(weald_c_${name}_test PRIVATE Threads::Threads m)
  add_test(NAME CApi.Program/${name} COMMAND weald_c_${name}_test)
endforeach()

target_sources(weald_tests PRIVATE cpp_parity_test.cpp)

if(WEALD_BUILD_PYTHON)
  # The conformance tests call the C API through ctypes, which needs a shared object.
  add_library(weald_c_module MODULE module.c)
  target_link_libraries(weald_c_module PRIVATE -Wl,--whole-archive $<TARGET_FILE:weald> -Wl,--no-whole-archive)
  weald_link_c_target(weald_c_module)
  set_target_properties(weald_c_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
