include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weald)
install(TARGETS weald EXPORT weald-targets)
install(DIRECTORY include/weald TYPE INCLUDE)
install(EXPORT weald-targets NAMESPACE weald:: DESTINATION ${config_dir})

get_target_property(WEALD_LIBRARY_TYPE weald TYPE)
configure_package_config_file(cmake/weald-config.cmake.in weald-config.cmake
  INSTALL_DESTINATION ${config_dir})
write_basic_package_version_file(weald-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weald-config.cmake ${PROJECT_BINARY_DIR}/weald-config-version.cmake
  cmake/Utf8proc.cmake DESTINATION ${config_dir})

# Paths are relative, so that the installed tree can be moved or given its prefix at install time.
file(RELATIVE_PATH WEALD_PC_TO_INCLUDE
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(WEALD_LIBRARY_TYPE STREQUAL STATIC_LIBRARY)
  set(WEALD_PC_REQUIRES Requires)
  # A C compiler does not link the C++ runtime by itself.
  set(runtime_flags ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime_flags INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(TRANSFORM runtime_flags PREPEND -l)
  list(JOIN runtime_flags " " WEALD_PC_RUNTIME)
  target_link_libraries(weald INTERFACE "$<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${runtime_flags}>>")
else()
  set(WEALD_PC_REQUIRES Requires.private)
endif()
configure_file(cmake/weald.pc.in weald.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weald.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET weald_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET weald_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS weald_cli)
endif()

function(weald_install_completion shell directory file_name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:weald_cli>\" completion ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${directory} RENAME ${file_name})
endfunction()

# The command generates the scripts, so it must be able to run on the build machine.
if(TARGET weald_cli AND NOT CMAKE_CROSSCOMPILING)
  weald_install_completion(bash bash-completion/completions weald)
  weald_install_completion(fish fish/vendor_completions.d weald.fish)
  weald_install_completion(zsh zsh/site-functions _weald)
endif()
