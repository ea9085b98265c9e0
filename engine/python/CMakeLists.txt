find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(weald_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  binding/analysis.cpp
  binding/anomaly.cpp
  binding/arrays.cpp
  binding/dataset.cpp
  binding/errors.cpp
  binding/features.cpp
  binding/forest.cpp
  binding/frame_table.cpp
  binding/import.cpp
  binding/interruptible.cpp
  binding/metrics.cpp
  binding/module.cpp
  binding/numpy_columns.cpp
  binding/object_columns.cpp
  binding/options.cpp
  binding/postprocessing.cpp
  binding/proximities.cpp
  binding/standard_errors.cpp
  binding/survival.cpp
  binding/training.cpp
  binding/training_inputs.cpp
  binding/uncertainty.cpp)
weald_compile_options(weald_python)
target_link_libraries(weald_python PRIVATE weald::weald)
set_target_properties(weald_python PROPERTIES OUTPUT_NAME _core)

if(WEALD_BUILD_CLI)
  add_subdirectory(command)
endif()

if(SKBUILD)
  include(Wheel.cmake)
  return()
endif()

# Builds the wheel's package layout from symbolic links. Import it with PYTHONPATH=<build>/python.
set(package ${PROJECT_BINARY_DIR}/python/weald)
set_target_properties(weald_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB old_links ${package}/*.py)
if(old_links)
  file(REMOVE ${old_links})
endif()
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/weald weald/*.py*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/weald/${source} ${package}/${source} SYMBOLIC)
endforeach()
