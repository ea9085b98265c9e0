#include "support.h"

#include <stdio.h>
#include <stdlib.h>

void check_condition(bool condition, const char* expression, const char* file, int line) {
  if (condition) return;
  fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, expression,
          weald_get_last_error());
  abort();
}

bool are_arrays_equal(const double* first, const double* second, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    if (first[index] != second[index]) return false;
  }
  return true;
}

weald_matrix make_row_major_matrix(const double* values, size_t row_count, size_t column_count) {
  return (weald_matrix){.value_type = WEALD_TYPE_FLOAT64,
                        .row_count = row_count,
                        .column_count = column_count,
                        .values = values};
}

weald_options* create_options(int64_t tree_count) {
  weald_options* options;
  CHECK_OK(weald_options_create(&options));
  CHECK_OK(weald_options_set_int64(options, "trees", tree_count));
  return options;
}

weald_forest* train_exact_tree(weald_dataset* dataset) {
  weald_options* options = create_options(1);
  CHECK_OK(weald_options_set(options, "bootstrap", "false"));
  CHECK_OK(weald_options_set(options, "max_features", "all"));
  weald_forest* forest;
  weald_oob* oob;
  CHECK_OK(weald_forest_train(dataset, options, &forest, &oob));
  CHECK(oob == NULL);
  weald_options_free(options);
  weald_dataset_free(dataset);
  return forest;
}

bool have_equal_bytes(const weald_forest* first, const weald_forest* second) {
  const weald_forest* forests[] = {first, second};
  weald_buffer* buffers[2];
  const void* bytes[2];
  size_t byte_counts[2];
  for (int index = 0; index < 2; ++index) {
    CHECK_OK(weald_forest_save_bytes(forests[index], &buffers[index]));
    CHECK_OK(weald_buffer_get_bytes(buffers[index], &bytes[index], &byte_counts[index]));
  }
  const bool is_equal =
      byte_counts[0] == byte_counts[1] && memcmp(bytes[0], bytes[1], byte_counts[0]) == 0;
  weald_buffer_free(buffers[0]);
  weald_buffer_free(buffers[1]);
  return is_equal;
}

const weald_diagnostic* get_only_diagnostic(const weald_diagnostics* diagnostics) {
  const weald_diagnostic* entries;
  size_t entry_count;
  CHECK_OK(weald_diagnostics_get_entries(diagnostics, &entries, &entry_count));
  CHECK(entry_count == 1);
  return entries;
}

void initialize_sample(Sample* sample) {
  for (int row = 0; row < SAMPLE_ROW_COUNT; ++row) {
    sample->x[row][0] = row % SAMPLE_CLASS_COUNT;
    sample->x[row][1] = row % 7 < 4 ? 0 : row % 11;
    sample->x[row][2] = row % 5 < 3 ? 0 : -row;
    sample->labels[row] = 10 + 10 * (row % SAMPLE_CLASS_COUNT);
  }
  sample->matrix = make_row_major_matrix(sample->x[0], SAMPLE_ROW_COUNT, SAMPLE_COLUMN_COUNT);
  sample->target = (weald_column){.name = "label",
                                  .type = WEALD_TYPE_INT64,
                                  .values = sample->labels,
                                  .row_count = SAMPLE_ROW_COUNT};
  sample->parameters = (weald_dataset_parameters){
      .task = WEALD_TASK_CLASSIFICATION, .targets = &sample->target, .target_count = 1};
}

weald_forest* train_forest(const weald_matrix* features, const weald_dataset_parameters* parameters,
                           int64_t tree_count, weald_oob** oob) {
  weald_dataset* dataset;
  CHECK_OK(weald_dataset_create(features, parameters, &dataset));
  weald_options* options = create_options(tree_count);
  weald_forest* forest;
  CHECK_OK(weald_forest_train(dataset, options, &forest, oob));
  weald_options_free(options);
  weald_dataset_free(dataset);
  return forest;
}
