find_package(ZLIB REQUIRED)

add_library(weald_tables STATIC
  column_store.cpp
  csv/aligned_text.cpp
  csv/byte_stream.cpp
  csv/csv_batch.cpp
  csv/csv_columns.cpp
  csv/csv_layout.cpp
  csv/csv_output.cpp
  csv/csv_source.cpp
  dataset_conversion.cpp
  inference/leakage_check.cpp
  inference/row_numbers.cpp
  inference/row_validation.cpp
  inference/task_inference.cpp
  inference/training_columns.cpp
  input_table.cpp
  parquet/arrow_export.cpp
  parquet/column_stream.cpp
  parquet/memory_estimate.cpp
  parquet/parquet_file.cpp
  parquet/parquet_source.cpp
  parquet/parquet_writer.cpp
  reader.cpp
  schema_binding.cpp
  csv/text_stream.cpp)
weald_compile_options(weald_tables)
target_link_libraries(weald_tables PUBLIC weald::weald fmt::fmt-header-only
  PRIVATE ZLIB::ZLIB)
# The C library provides iconv, but if GNU libiconv is installed, its header takes precedence, so
# libiconv must be linked.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(weald_tables PRIVATE ${ICONV_LIBRARY})
endif()

if(WEALD_WITH_PARQUET)
  find_package(Parquet REQUIRED)
  target_sources(weald_tables PRIVATE parquet/arrow_backend.cpp)
  target_link_libraries(weald_tables PRIVATE Parquet::parquet_shared)
  set_source_files_properties(parquet/arrow_backend.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(weald_tables PRIVATE parquet/no_backend.cpp)
endif()
