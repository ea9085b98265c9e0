# Installs the wheel's binaries: the extension modules of the estimators and of the command, and
# copies of the shared libraries that the target system may lack.
find_program(PATCHELF patchelf REQUIRED)
find_package(TBB REQUIRED)

set_target_properties(weald_python weald_python_command PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS weald_python weald_python_command DESTINATION weald)

# Copies a shared library into the wheel under a unique SONAME. A process loads each SONAME once, so
# the original one would shadow a newer oneTBB from another package.
function(weald_bundle_library library)
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL SHARED_LIBRARY)
    return()
  endif()
  string(REGEX REPLACE ".*::" "" name ${library})
  set(copy libweald_${name}.so)
  set(root "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/weald")
  install(CODE "
    file(MAKE_DIRECTORY \"${root}/lib\")
    file(COPY_FILE \"$<TARGET_FILE:${library}>\" \"${root}/lib/${copy}\")
    execute_process(COMMAND \"${PATCHELF}\" --set-soname ${copy} \"${root}/lib/${copy}\"
      COMMAND_ERROR_IS_FATAL ANY)
    execute_process(
      COMMAND \"${PATCHELF}\" --replace-needed $<TARGET_SONAME_FILE_NAME:${library}> ${copy}
              \"${root}/$<TARGET_FILE_NAME:weald_python>\"
              \"${root}/$<TARGET_FILE_NAME:weald_python_command>\"
      COMMAND_ERROR_IS_FATAL ANY)")
endfunction()

weald_bundle_library(TBB::tbb)

set(WEALD_LICENSE_DIRECTORY "" CACHE PATH "The licenses of the bundled libraries; by default, Debian's")
if(WEALD_LICENSE_DIRECTORY)
  install(DIRECTORY ${WEALD_LICENSE_DIRECTORY}/ DESTINATION weald/licenses)
else()
  foreach(name libcli11 libfmt libtbb libutf8proc libxsimd libxxhash nlohmann-json3)
    install(FILES /usr/share/doc/${name}-dev/copyright DESTINATION weald/licenses/${name} OPTIONAL)
  endforeach()
endif()
