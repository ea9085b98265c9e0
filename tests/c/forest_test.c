// Training, prediction, files and explanations on matrices.

#include <stdio.h>

#include "support.h"

enum {
  TREE_COUNT = 30,
  VALUE_COUNT = SAMPLE_ROW_COUNT * SAMPLE_COLUMN_COUNT,
  PROBABILITY_COUNT = SAMPLE_ROW_COUNT * SAMPLE_CLASS_COUNT
};

static Sample sample;
static weald_forest* forest;

static void test_predicts_training_labels(void) {
  static const char* const expected_labels[] = {"10", "20", "30"};
  double predictions[SAMPLE_ROW_COUNT];
  uint32_t class_ids[SAMPLE_ROW_COUNT];
  const char* labels[SAMPLE_ROW_COUNT];
  double probabilities[PROBABILITY_COUNT];
  CHECK_OK(weald_forest_predict(forest, &sample.matrix, 0, predictions, SAMPLE_ROW_COUNT));
  CHECK_OK(weald_forest_predict_class(forest, &sample.matrix, 0, class_ids, SAMPLE_ROW_COUNT));
  CHECK_OK(weald_forest_predict_label(forest, &sample.matrix, 0, labels, SAMPLE_ROW_COUNT));
  CHECK_OK(weald_forest_predict_proba(forest, &sample.matrix, 0, probabilities, PROBABILITY_COUNT));
  for (size_t row = 0; row < SAMPLE_ROW_COUNT; ++row) {
    CHECK(predictions[row] == sample.labels[row]);
    CHECK(class_ids[row] == row % SAMPLE_CLASS_COUNT);
    CHECK_STRING(labels[row], expected_labels[row % SAMPLE_CLASS_COUNT]);
    CHECK(probabilities[row * SAMPLE_CLASS_COUNT + class_ids[row]] > 0.5);
  }
  const weald_matrix no_rows = make_row_major_matrix(NULL, 0, SAMPLE_COLUMN_COUNT);
  CHECK_OK(weald_forest_predict(forest, &no_rows, 0, NULL, 0));
  CHECK_OK(weald_forest_predict_label(forest, &no_rows, 0, NULL, 0));
  CHECK_OK(weald_forest_predict_leaf(forest, &no_rows, 0, NULL, 0));
}

/// Checks that `features`, which has the values of the sample, trains and predicts as it does.
static void check_equivalent_to_sample(const weald_matrix* features) {
  double expected[PROBABILITY_COUNT];
  double actual[PROBABILITY_COUNT];
  CHECK_OK(weald_forest_predict_proba(forest, &sample.matrix, 0, expected, PROBABILITY_COUNT));
  weald_forest* retrained = train_forest(features, &sample.parameters, TREE_COUNT, NULL);
  CHECK_OK(weald_forest_predict_proba(retrained, features, 2, actual, PROBABILITY_COUNT));
  CHECK(are_arrays_equal(actual, expected, PROBABILITY_COUNT));
  weald_forest_free(retrained);
}

static void test_dense_layouts_agree(void) {
  enum { PADDING = 2 };
  static float padded_rows[SAMPLE_ROW_COUNT][SAMPLE_COLUMN_COUNT + PADDING];
  static float columns[SAMPLE_COLUMN_COUNT][SAMPLE_ROW_COUNT];
  static double padded_columns[SAMPLE_COLUMN_COUNT][SAMPLE_ROW_COUNT + PADDING];
  for (int row = 0; row < SAMPLE_ROW_COUNT; ++row) {
    for (int column = 0; column < SAMPLE_COLUMN_COUNT; ++column) {
      padded_columns[column][row] = sample.x[row][column];
      padded_rows[row][column] = columns[column][row] = (float)sample.x[row][column];
    }
  }
  weald_matrix features = sample.matrix;
  features.value_type = WEALD_TYPE_FLOAT32;
  features.values = padded_rows;
  features.stride = SAMPLE_COLUMN_COUNT + PADDING;
  check_equivalent_to_sample(&features);
  features.layout = WEALD_LAYOUT_COLUMN_MAJOR;
  features.values = columns;
  features.stride = 0;
  check_equivalent_to_sample(&features);
  features.value_type = WEALD_TYPE_FLOAT64;
  features.values = padded_columns;
  features.stride = SAMPLE_ROW_COUNT + PADDING;
  check_equivalent_to_sample(&features);
}

static void test_sparse_layout_agrees(weald_layout layout) {
  const bool is_csr = layout == WEALD_LAYOUT_CSR;
  double doubles[VALUE_COUNT];
  float floats[VALUE_COUNT];
  int32_t indices32[VALUE_COUNT];
  int64_t indices64[VALUE_COUNT];
  int32_t offsets32[SAMPLE_ROW_COUNT + 1] = {0};
  int64_t offsets64[SAMPLE_ROW_COUNT + 1] = {0};
  int32_t entry_count = 0;
  for (int outer = 0; outer < (is_csr ? SAMPLE_ROW_COUNT : SAMPLE_COLUMN_COUNT); ++outer) {
    for (int inner = 0; inner < (is_csr ? SAMPLE_COLUMN_COUNT : SAMPLE_ROW_COUNT); ++inner) {
      doubles[entry_count] = is_csr ? sample.x[outer][inner] : sample.x[inner][outer];
      floats[entry_count] = (float)doubles[entry_count];
      indices64[entry_count] = indices32[entry_count] = inner;
      entry_count += doubles[entry_count] != 0;
    }
    offsets64[outer + 1] = offsets32[outer + 1] = entry_count;
  }
  for (int variant = 0; variant < 4; ++variant) {
    const bool has_doubles = variant % 2 == 0;
    const bool has_int64 = variant / 2 == 0;
    const weald_matrix features = {
        .layout = layout,
        .value_type = has_doubles ? WEALD_TYPE_FLOAT64 : WEALD_TYPE_FLOAT32,
        .row_count = SAMPLE_ROW_COUNT,
        .column_count = SAMPLE_COLUMN_COUNT,
        .values = has_doubles ? (void*)doubles : floats,
        .entry_count = entry_count,
        .index_type = has_int64 ? WEALD_TYPE_INT64 : WEALD_TYPE_INT32,
        .indices = has_int64 ? (void*)indices64 : indices32,
        .offsets = has_int64 ? (void*)offsets64 : offsets32};
    check_equivalent_to_sample(&features);
  }
}

static void test_saves_and_loads_forest(void) {
  weald_forest* copies[3];
  CHECK_OK(weald_forest_save(forest, "forest_test.weald"));
  CHECK_OK(weald_forest_load("forest_test.weald", &copies[0]));
  CHECK_OK(weald_forest_load_mapped("forest_test.weald", &copies[1]));
  CHECK(remove("forest_test.weald") == 0);
  weald_buffer* buffer;
  const void* bytes;
  size_t byte_count;
  CHECK_OK(weald_forest_save_bytes(forest, &buffer));
  CHECK_OK(weald_buffer_get_bytes(buffer, &bytes, &byte_count));
  CHECK_ERROR(weald_forest_load_bytes(bytes, byte_count - 1, &copies[2]), WEALD_ERROR_FILE,
              "truncated");
  CHECK_OK(weald_forest_load_bytes(bytes, byte_count, &copies[2]));
  weald_buffer_free(buffer);
  for (size_t index = 0; index < COUNT_ELEMENTS(copies); ++index) {
    CHECK(have_equal_bytes(copies[index], forest));
    weald_forest_free(copies[index]);
  }
}

static void test_trains_from_prepared_file_with_stored_options(void) {
  weald_dataset* dataset;
  CHECK_OK(weald_dataset_create(&sample.matrix, &sample.parameters, &dataset));
  CHECK_OK(weald_dataset_save(dataset, "forest_test.prepared"));
  weald_dataset_free(dataset);
  CHECK_OK(weald_dataset_load("forest_test.prepared", &dataset));
  CHECK(remove("forest_test.prepared") == 0);
  weald_options* options;
  weald_forest* retrained;
  CHECK_OK(weald_forest_get_options(forest, &options));
  CHECK_OK(weald_forest_train(dataset, options, &retrained, NULL));
  CHECK(have_equal_bytes(retrained, forest));
  weald_forest_free(retrained);
  weald_options_free(options);
  weald_dataset_free(dataset);
}

static void test_shap_values_sum_to_probabilities(void) {
  weald_forest* copy = train_forest(&sample.matrix, &sample.parameters, TREE_COUNT, NULL);
  weald_explainer* explainer;
  CHECK_OK(weald_explainer_create(copy, 0, &explainer));
  weald_forest_free(copy);  // The explainer does not depend on the handle.
  const double* base_values;
  size_t base_value_count;
  CHECK_OK(weald_explainer_get_base_values(explainer, &base_values, &base_value_count));
  CHECK(base_value_count == SAMPLE_CLASS_COUNT);
  static double shap_values[SAMPLE_ROW_COUNT][SAMPLE_COLUMN_COUNT][SAMPLE_CLASS_COUNT];
  static double probabilities[SAMPLE_ROW_COUNT][SAMPLE_CLASS_COUNT];
  CHECK_OK(weald_explainer_compute_shap_values(explainer, &sample.matrix, 0, (double*)shap_values,
                                               PROBABILITY_COUNT * SAMPLE_COLUMN_COUNT));
  CHECK_OK(weald_forest_predict_proba(forest, &sample.matrix, 0, (double*)probabilities,
                                      PROBABILITY_COUNT));
  for (int row = 0; row < SAMPLE_ROW_COUNT; ++row) {
    for (int class_id = 0; class_id < SAMPLE_CLASS_COUNT; ++class_id) {
      double sum = base_values[class_id];
      for (int column = 0; column < SAMPLE_COLUMN_COUNT; ++column)
        sum += shap_values[row][column][class_id];
      CHECK(fabs(sum - probabilities[row][class_id]) < 1e-6);
    }
  }
  weald_explainer_free(explainer);
}

static void test_weights_give_weighted_means_of_several_outputs(void) {
  const double x[] = {0, 0, 1, 1};
  const float first_values[] = {0, 4, 10, 20};
  const int32_t second_values[] = {8, 0, 1, 1};
  const int32_t weight_values[] = {3, 1, 1, 1};
  const weald_column targets[] = {
      {.type = WEALD_TYPE_FLOAT32, .values = first_values, .row_count = 4},
      {.type = WEALD_TYPE_INT32, .values = second_values, .row_count = 4}};
  const weald_column weights = {.type = WEALD_TYPE_INT32, .values = weight_values, .row_count = 4};
  const weald_dataset_parameters parameters = {
      .task = WEALD_TASK_REGRESSION, .targets = targets, .target_count = 2, .weights = &weights};
  const weald_matrix features = make_row_major_matrix(x, 4, 1);
  weald_dataset* dataset;
  CHECK_OK(weald_dataset_create(&features, &parameters, &dataset));
  weald_forest* tree = train_exact_tree(dataset);
  const double expected[] = {1, 6, 1, 6, 15, 1, 15, 1};
  double predictions[8];
  CHECK_OK(weald_forest_predict(tree, &features, 0, predictions, 8));
  for (int index = 0; index < 8; ++index) CHECK(fabs(predictions[index] - expected[index]) < 1e-9);
  uint32_t leaf_ids[4];
  CHECK_OK(weald_forest_predict_leaf(tree, &features, 0, leaf_ids, 4));
  CHECK(leaf_ids[0] == leaf_ids[1] && leaf_ids[2] == leaf_ids[3] && leaf_ids[0] + leaf_ids[2] == 3);
  weald_forest_info info;
  CHECK_OK(weald_forest_get_info(tree, &info));
  CHECK(info.task == WEALD_TASK_REGRESSION && info.feature_count == 1 && info.output_count == 2);
  CHECK(info.class_count == 0 && info.tree_count == 1 && info.node_count == 3);
  CHECK_ERROR(weald_forest_predict_proba(tree, &features, 0, predictions, 8), WEALD_ERROR_OTHER,
              "a regression forest has no classes");
  weald_forest_free(tree);
}

static void test_options_round_trip(void) {
  weald_options* options = create_options(7);
  const char* value;
  CHECK_OK(weald_options_set_int64(options, "max_features", 1));
  CHECK_OK(weald_options_get(options, "max_features", &value));
  CHECK_STRING(value, "1");
  CHECK_OK(weald_options_set_double(options, "max_features", 1));
  CHECK_OK(weald_options_get(options, "max_features", &value));
  CHECK_STRING(value, "1.0");
  weald_options* copy = create_options(1);
  const weald_option* entries;
  size_t entry_count;
  CHECK_OK(weald_options_get_entries(options, &entries, &entry_count));
  for (size_t index = 0; index < entry_count; ++index) {
    CHECK(strlen(entries[index].help) > 0);
    CHECK_OK(weald_options_set(copy, entries[index].name, entries[index].value));
  }
  CHECK_OK(weald_options_get(copy, "trees", &value));
  CHECK_STRING(value, "7");
  weald_options_free(copy);
  weald_options_free(options);
}

static void test_absolute_error_predicts_median(void) {
  // A constant feature gives one leaf.
  static const double x[] = {0, 0, 0, 0, 0};
  static const double targets[] = {100, 1, 7, 2, 3};
  const weald_matrix matrix = make_row_major_matrix(x, COUNT_ELEMENTS(x), 1);
  const weald_column target = {
      .type = WEALD_TYPE_FLOAT64, .values = targets, .row_count = COUNT_ELEMENTS(targets)};
  const weald_dataset_parameters parameters = {
      .task = WEALD_TASK_REGRESSION, .targets = &target, .target_count = 1};
  weald_dataset* dataset;
  CHECK_OK(weald_dataset_create(&matrix, &parameters, &dataset));
  weald_options* options = create_options(1);
  CHECK_OK(weald_options_set(options, "bootstrap", "false"));
  CHECK_OK(weald_options_set(options, "criterion", "absolute_error"));
  weald_forest* median_forest;
  CHECK_OK(weald_forest_train(dataset, options, &median_forest, NULL));
  double predictions[COUNT_ELEMENTS(x)];
  CHECK_OK(weald_forest_predict(median_forest, &matrix, 0, predictions, COUNT_ELEMENTS(x)));
  CHECK(predictions[0] == 3);
  weald_forest_free(median_forest);
  weald_options_free(options);
  weald_dataset_free(dataset);
}

int main(void) {
  initialize_sample(&sample);
  forest = train_forest(&sample.matrix, &sample.parameters, TREE_COUNT, NULL);
  test_predicts_training_labels();
  test_dense_layouts_agree();
  test_sparse_layout_agrees(WEALD_LAYOUT_CSR);
  test_sparse_layout_agrees(WEALD_LAYOUT_CSC);
  test_saves_and_loads_forest();
  test_trains_from_prepared_file_with_stored_options();
  test_shap_values_sum_to_probabilities();
  test_weights_give_weighted_means_of_several_outputs();
  test_options_round_trip();
  test_absolute_error_predicts_median();
  weald_forest_free(forest);
  return 0;
}
