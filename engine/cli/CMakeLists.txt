find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# The executable and the Python package both link this library.
add_library(weald_commands OBJECT
  argument_parser.cpp
  commands/completion.cpp
  commands/evaluate.cpp
  commands/explain.cpp
  commands/export.cpp
  commands/help.cpp
  commands/importance.cpp
  commands/inspect.cpp
  commands/merge.cpp
  commands/neighbors.cpp
  commands/predict.cpp
  commands/prepare.cpp
  commands/report.cpp
  commands/train.cpp
  commands/train_anomaly.cpp
  commands/train_arguments.cpp
  commands/tune.cpp
  entry_point.cpp
  feature_ranking.cpp
  flags.cpp
  help/completion_scripts.cpp
  help/flag_description.cpp
  help/help_text.cpp
  input/model_loading.cpp
  input/read_options.cpp
  input/training_data.cpp
  memory_limit.cpp
  output/coverage.cpp
  output/csv_row_writer.cpp
  output/diagnostic_log.cpp
  output/field_formatter.cpp
  output/metric_tables.cpp
  output/model_output.cpp
  output/output_check.cpp
  output/parquet_row_writer.cpp
  output/postprocessing_summary.cpp
  output/progress_bar.cpp
  output/row_output.cpp
  output/standard_error_columns.cpp
  output/summaries.cpp
  output/survival_columns.cpp
  output/terminal.cpp
  output/top_features.cpp
  output/trials.cpp
  report/anomaly_sections.cpp
  report/coverage_section.cpp
  report/dependence_sections.cpp
  report/feature_axis.cpp
  report/importance_section.cpp
  report/metric_sections.cpp
  report/page.cpp
  report/plot.cpp
  report/report_data.cpp
  report/score_sections.cpp
  report/survival_section.cpp)
weald_compile_options(weald_commands)
string(REGEX MATCH -fsanitize sanitized "${CMAKE_CXX_FLAGS}")
set_source_files_properties(memory_limit.cpp PROPERTIES
  COMPILE_DEFINITIONS WEALD_SANITIZED=$<BOOL:${sanitized}>)
# Optimizing this target under sanitizers takes minutes, and the hot code is in the libraries.
target_compile_options(weald_commands PRIVATE $<$<CONFIG:Debug>:-O0>)
target_link_libraries(weald_commands PRIVATE weald_tables CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(weald_cli main.cpp)
weald_compile_options(weald_cli)
target_link_libraries(weald_cli PRIVATE weald_commands)
set_target_properties(weald_cli PROPERTIES OUTPUT_NAME weald)
