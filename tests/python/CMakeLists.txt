# These files take about half of the time, since they start many processes. They are a test of their
# own so that CTest runs the two halves in parallel.
set(subprocess_tests test_dask.py test_manual.py test_memory_option.py test_parquet_command.py
  test_process.py)
list(TRANSFORM subprocess_tests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(TRANSFORM subprocess_tests PREPEND --ignore= OUTPUT_VARIABLE ignore_flags)

set(pytest ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider)
add_test(NAME Python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} ${ignore_flags})
add_test(NAME Python.Subprocesses COMMAND ${pytest} ${subprocess_tests})
add_test(NAME Conformance COMMAND ${pytest} ${PROJECT_SOURCE_DIR}/tests/conformance)
# COST schedules these long tests before the many short ones.
set_tests_properties(Python Python.Subprocesses Conformance PROPERTIES
  LABELS python TIMEOUT 1200 COST 100 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
