cmake_minimum_required(VERSION 3.22)
project(consumer C)

find_package(weald 0.4 REQUIRED)
add_executable(consumer ../../../docs/examples/link.c)
target_link_libraries(consumer PRIVATE weald::weald)
