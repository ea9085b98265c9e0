cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(WEALD_SOURCE)
  add_subdirectory(${WEALD_SOURCE} weald)
else()
  find_package(weald 0.1 REQUIRED)
endif()

add_executable(consumer ../../../docs/examples/link.cpp)
target_link_libraries(consumer PRIVATE weald::weald)
