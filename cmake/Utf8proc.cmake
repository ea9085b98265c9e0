# Defines weald::utf8proc, for this build and for projects that link an installed static weald.
# Debian's utf8proc has no CMake package. The static library is preferred, so that a wheel does not
# have to bundle the shared library.
if(NOT TARGET weald::utf8proc)
  find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
  add_library(weald::utf8proc UNKNOWN IMPORTED GLOBAL)
  set_target_properties(weald::utf8proc PROPERTIES IMPORTED_LOCATION ${UTF8PROC_LIBRARY})
endif()
