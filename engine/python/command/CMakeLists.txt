# The weald command as an extension module, so that it can exchange Arrow data with PyArrow.
nanobind_add_module(weald_python_command STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  command_module.cpp
  pyarrow_backend.cpp)
weald_compile_options(weald_python_command)
target_link_libraries(weald_python_command PRIVATE weald_commands)
# Keeps the command's operator new, which enforces --memory, from replacing that of PyArrow.
target_link_options(weald_python_command PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weald_python_command PROPERTIES OUTPUT_NAME _command
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/weald)
add_dependencies(weald_python weald_python_command)
