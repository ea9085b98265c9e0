# Fails if a file under ENGINE_DIRECTORY includes a component that comes later in this order, or if
# training and prediction include each other.
cmake_minimum_required(VERSION 3.21)
set(components util kernels schema options model data train predict evaluate explain uncertainty
  survival storage pipeline tuning api tables cli python)

file(GLOB_RECURSE sources RELATIVE ${ENGINE_DIRECTORY} ${ENGINE_DIRECTORY}/*.[ch]pp)
if(NOT sources)
  message(FATAL_ERROR "no C++ sources in '${ENGINE_DIRECTORY}'")
endif()
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[^/]+" component ${source})
  list(FIND components ${component} component_index)
  if(component_index EQUAL -1)
    message(SEND_ERROR "${source}: component '${component}' is not in the include order")
  endif()
  file(STRINGS ${ENGINE_DIRECTORY}/${source} includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"weald/")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"([^/\"]+).*" "\\1" dependency "${include}")
    list(FIND components ${dependency} dependency_index)
    if(dependency_index EQUAL -1 OR dependency_index GREATER component_index
       OR (component STREQUAL "predict" AND dependency STREQUAL "train"))
      message(SEND_ERROR "${source}: '${component}' must not depend on '${dependency}'")
    endif()
  endforeach()
endforeach()
