add_library(weald_test_support STATIC support/synthetic_dataset.cpp support/scenarios.cpp)
weald_compile_options(weald_test_support)
target_include_directories(weald_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weald_test_support PUBLIC weald::weald)

add_executable(weald_digest kernels/digest.cpp)
weald_compile_options(weald_digest)
target_link_libraries(weald_digest PRIVATE weald_test_support)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(GTest REQUIRED)
find_package(TBB REQUIRED)
include(GoogleTest)

function(weald_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  weald_compile_options(${target})
  # Optimizing the assertions takes longer than running them. The code under test is in the
  # libraries, which keep their optimization and all sanitizers.
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=undefined,float-cast-overflow
    $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
  target_compile_definitions(${target} PRIVATE WEALD_TEST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(${target} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE weald_test_support GTest::gmock_main ${arg_LIBRARIES})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

weald_add_tests(weald_tests
  SOURCES
    data/bags_test.cpp
    data/dataset_test.cpp
    data/sparse_test.cpp
    evaluate/bag_reconstruction_test.cpp
    evaluate/calibration_test.cpp
    evaluate/holdout_test.cpp
    evaluate/metrics_test.cpp
    evaluate/out_of_bag_test.cpp
    explain/corrected_importance_test.cpp
    explain/inspection_test.cpp
    explain/partial_dependence_test.cpp
    explain/permutation_importance_test.cpp
    explain/proximities_test.cpp
    explain/shap_test.cpp
    golden/digest_test.cpp
    golden/stored_files_test.cpp
    model/import_test.cpp
    model/node_impurity_test.cpp
    model/shards_test.cpp
    options/options_test.cpp
    predict/postprocessing_test.cpp
    predict/predictor_test.cpp
    schema/encoder_test.cpp
    schema/errors_test.cpp
    storage/model_file_test.cpp
    storage/prepared_file_test.cpp
    train/absolute_error_test.cpp
    train/categories_test.cpp
    train/growth_test.cpp
    train/importances_test.cpp
    train/isolation_test.cpp
    train/oracle_test.cpp
    train/split_test.cpp
    train/weights_test.cpp
    tuning/default_search_test.cpp
    tuning/score_estimator_test.cpp
    tuning/search_test.cpp
    uncertainty/coverage_test.cpp
    uncertainty/intervals_test.cpp
    uncertainty/quantiles_test.cpp
    uncertainty/standard_errors_test.cpp
  LIBRARIES TBB::tbb)
# The tests that also run under ThreadSanitizer.
weald_add_tests(weald_thread_tests
  SOURCES storage/checkpoint_test.cpp util/thread_safety_test.cpp
  LIBRARIES TBB::tbb)
weald_add_tests(weald_allocation_tests SOURCES util/allocation_test.cpp)

# These call into the engine, which a shared build does not export.
if(NOT BUILD_SHARED_LIBS)
  target_sources(weald_tests PRIVATE
    data/presort_test.cpp schema/value_text_test.cpp util/cgroup_test.cpp
    predict/block_traversals_test.cpp predict/zero_path_traversal_test.cpp
    survival/estimates_test.cpp survival/workflow_test.cpp
    train/binning_test.cpp train/pivot_histogram_test.cpp train/pack_test.cpp
    uncertainty/jackknife_form_test.cpp)
  target_sources(weald_thread_tests PRIVATE train/determinism_test.cpp train/memory_test.cpp)
endif()

if(WEALD_BUILD_CLI)
  find_package(nlohmann_json 3 REQUIRED)
  find_package(ZLIB REQUIRED)
  weald_add_tests(weald_cli_tests
    SOURCES cli/analysis_test.cpp cli/batch_test.cpp cli/commands_test.cpp cli/errors_test.cpp
      cli/importance_test.cpp cli/inference_test.cpp cli/limits_test.cpp cli/memory_limit_test.cpp
      cli/help_test.cpp cli/output_format_test.cpp cli/anomaly_test.cpp cli/survival_test.cpp
      cli/parquet_test.cpp cli/csv_dialect_test.cpp tables/csv_test.cpp
    LIBRARIES weald_tables nlohmann_json::nlohmann_json ZLIB::ZLIB)
  string(REGEX MATCH "fsanitize" sanitized "${CMAKE_CXX_FLAGS}")
  target_compile_definitions(weald_cli_tests PRIVATE WEALD_PROGRAM="$<TARGET_FILE:weald_cli>"
    WEALD_SANITIZED=$<BOOL:${sanitized}>
    $<$<BOOL:${WEALD_WITH_PARQUET}>:WEALD_WITH_PARQUET>)
  add_dependencies(weald_cli_tests weald_cli)

  add_executable(weald_conformance_driver conformance/driver.cpp)
  weald_compile_options(weald_conformance_driver)
  target_compile_options(weald_conformance_driver PRIVATE -O0)
  target_link_libraries(weald_conformance_driver PRIVATE weald::weald nlohmann_json::nlohmann_json)

  # Compiled in every build to catch API changes; only Clang can link it.
  add_library(weald_fuzz_targets OBJECT fuzz/fuzzer.cpp)
  weald_compile_options(weald_fuzz_targets)
  target_compile_options(weald_fuzz_targets PRIVATE -O1)
  target_compile_definitions(weald_fuzz_targets PRIVATE WEALD_TEST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(weald_fuzz_targets SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_link_libraries(weald_fuzz_targets PUBLIC weald_tables weald_test_support GTest::gmock)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(weald_fuzz)
    target_link_libraries(weald_fuzz PRIVATE weald_fuzz_targets)
    target_link_options(weald_fuzz PRIVATE -fsanitize=fuzzer)
  endif()
endif()

get_directory_property(kernel_objects DIRECTORY ../engine DEFINITION WEALD_KERNEL_OBJECTS)
add_test(NAME Kernels.ExportOnlyTheirTable
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${kernel_objects}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/check_symbols.cmake)
set_tests_properties(Kernels.ExportOnlyTheirTable PROPERTIES LABELS symbols)

add_test(NAME Layout.ComponentsIncludeOnlyEarlierOnes
  COMMAND ${CMAKE_COMMAND} -DENGINE_DIRECTORY=${PROJECT_SOURCE_DIR}/engine
          -P ${CMAKE_CURRENT_SOURCE_DIR}/layout/check_includes.cmake)

add_test(NAME Package.Links
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/link_three_ways.sh
          ${CMAKE_CURRENT_BINARY_DIR}/package ${PROJECT_BINARY_DIR})
set_tests_properties(Package.Links PROPERTIES LABELS package COST 50
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
