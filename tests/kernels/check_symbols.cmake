# A kernel object must export only its function table. The linker could select any other exported
# symbol, which may contain SIMD instructions, for use on a CPU that does not support them.
if(NOT OBJECTS)
  message(FATAL_ERROR "OBJECTS is empty, expected the kernel object files")
endif()
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --defined-only --extern-only --demangle ${object}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[^\n]*__gxx_personality[^\n]*\n" "" symbols "${symbols}")
  if(NOT symbols MATCHES "^[0-9a-f]+ [DR] weald::kernels_[a-z0-9]+\n$")
    message(FATAL_ERROR "${object} exports:\n${symbols}")
  endif()
endforeach()
