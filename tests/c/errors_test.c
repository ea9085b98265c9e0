// Status codes, messages, and the checks of pointers and sizes.

#include <pthread.h>

#include "support.h"

#define CHECK_NULL(call, name) CHECK_ERROR(call, WEALD_ERROR_ARGUMENT, name " is NULL")

static Sample sample;
static weald_dataset* dataset;
static weald_forest* forest;
static double numbers[SAMPLE_ROW_COUNT];

static void test_rejects_null_forest(void) {
  const weald_matrix* x = &sample.matrix;
  uint32_t id;
  const char* text;
  weald_buffer* buffer;
  weald_encoded_table* encoded_table;
  weald_explainer* explainer;
  weald_options* options;
  CHECK_NULL(weald_forest_save(NULL, "unused"), "forest");
  CHECK_NULL(weald_forest_save_bytes(NULL, &buffer), "forest");
  CHECK_NULL(weald_forest_save_onnx(NULL, "unused", WEALD_TYPE_FLOAT32), "forest");
  CHECK_NULL(weald_forest_get_info(NULL, &(weald_forest_info){0}), "forest");
  CHECK_NULL(weald_forest_get_feature(NULL, 0, &(weald_feature_info){0}), "forest");
  CHECK_NULL(weald_forest_get_category(NULL, 0, 0, &text), "forest");
  CHECK_NULL(weald_forest_get_output(NULL, 0, &(weald_output_info){0}), "forest");
  CHECK_NULL(weald_forest_get_class_label(NULL, 0, 0, &text), "forest");
  CHECK_NULL(weald_forest_get_options(NULL, &options), "forest");
  CHECK_NULL(weald_forest_predict(NULL, x, 0, numbers, 1), "forest");
  CHECK_NULL(weald_forest_predict_proba(NULL, x, 0, numbers, 1), "forest");
  CHECK_NULL(weald_forest_predict_class(NULL, x, 0, &id, 1), "forest");
  CHECK_NULL(weald_forest_predict_label(NULL, x, 0, &text, 1), "forest");
  CHECK_NULL(weald_forest_predict_leaf(NULL, x, 0, &id, 1), "forest");
  CHECK_NULL(weald_forest_encode(NULL, NULL, 0, &encoded_table, NULL), "forest");
  CHECK_NULL(weald_forest_predict_arrow(NULL, NULL, NULL, 0, numbers, 1, NULL), "forest");
  CHECK_NULL(weald_forest_predict_proba_arrow(NULL, NULL, NULL, 0, numbers, 1, NULL), "forest");
  CHECK_NULL(weald_forest_get_importances(NULL, numbers, 3), "forest");
  CHECK_NULL(weald_forest_compute_permutation_importances(NULL, dataset, 0, numbers, NULL, 3),
             "forest");
  CHECK_NULL(weald_forest_compute_corrected_importances(NULL, dataset, 0, 0, 0, numbers, NULL, 3),
             "forest");
  CHECK_NULL(weald_explainer_create(NULL, 0, &explainer), "forest");
}

static void test_rejects_other_null_handles(void) {
  size_t count;
  const double* values;
  const char* text;
  weald_table* table;
  weald_dataset* new_dataset;
  weald_forest* new_forest = forest;
  CHECK_NULL(weald_forest_train(NULL, NULL, &new_forest, NULL), "dataset");
  CHECK(new_forest == NULL);
  CHECK_NULL(weald_dataset_save(NULL, "unused"), "dataset");
  CHECK_NULL(weald_forest_compute_permutation_importances(forest, NULL, 0, numbers, NULL, 3),
             "dataset");
  CHECK_NULL(weald_table_create(NULL, 1, &table), "columns");
  CHECK_NULL(weald_table_import_arrow(NULL, NULL, 0, &table), "batch");
  CHECK_NULL(weald_table_import_arrow_stream(NULL, 0, &table), "stream");
  CHECK_NULL(weald_table_get_shape(NULL, &count, &count), "table");
  CHECK_NULL(weald_dataset_create_from_table(NULL, &sample.parameters, &new_dataset, NULL),
             "table");
  CHECK_NULL(weald_diagnostics_get_entries(NULL, NULL, &count), "diagnostics");
  CHECK_NULL(weald_options_set(NULL, "trees", "1"), "options");
  CHECK_NULL(weald_options_set_progress_callback(NULL, NULL, NULL), "options");
  CHECK_NULL(weald_options_get(NULL, "trees", &text), "options");
  CHECK_NULL(weald_options_get_entries(NULL, NULL, &count), "options");
  CHECK_NULL(weald_oob_get_metric(NULL, "error", numbers), "oob");
  CHECK_NULL(weald_oob_get_predictions(NULL, &values, &count), "oob");
  CHECK_NULL(weald_buffer_get_bytes(NULL, NULL, &count), "buffer");
  CHECK_NULL(weald_encoded_table_get_matrix(NULL, &(weald_matrix){0}), "encoded_table");
  CHECK_NULL(weald_explainer_get_base_values(NULL, &values, &count), "explainer");
  CHECK_NULL(weald_explainer_compute_shap_values(NULL, &sample.matrix, 0, numbers, 1), "explainer");
  weald_forest_free(NULL);
}

static void test_rejects_null_inputs_and_results(void) {
  weald_dataset* new_dataset;
  weald_forest* new_forest;
  CHECK_NULL(weald_dataset_create(NULL, &sample.parameters, &new_dataset), "features");
  CHECK_NULL(weald_dataset_create(&sample.matrix, NULL, &new_dataset), "parameters");
  CHECK_NULL(weald_dataset_create(&sample.matrix, &sample.parameters, NULL), "dataset");
  CHECK_NULL(weald_dataset_load(NULL, &new_dataset), "path");
  CHECK_NULL(weald_forest_train(dataset, NULL, NULL, NULL), "forest");
  CHECK_NULL(weald_forest_save(forest, NULL), "path");
  CHECK_NULL(weald_forest_load(NULL, &new_forest), "path");
  CHECK_NULL(weald_forest_load_mapped(NULL, &new_forest), "path");
  CHECK_NULL(weald_forest_load_bytes(NULL, 1, &new_forest), "bytes");
  CHECK_NULL(weald_forest_get_info(forest, NULL), "info");
  CHECK_NULL(weald_forest_get_class_label(forest, 0, 0, NULL), "label");
  CHECK_NULL(weald_forest_get_importances(forest, NULL, 3), "importances");
  CHECK_NULL(weald_forest_predict(forest, NULL, 0, numbers, 1), "x");
  CHECK_NULL(weald_forest_predict(forest, &sample.matrix, 0, NULL, SAMPLE_ROW_COUNT),
             "predictions");
  CHECK_ERROR(weald_forest_predict(forest, &sample.matrix, 0, numbers, 5), WEALD_ERROR_ARGUMENT,
              "predictions has 5 elements, expected 120 rows x 1 values");
  CHECK_ERROR(weald_forest_get_importances(forest, numbers, 2), WEALD_ERROR_ARGUMENT,
              "feature_count is 2, expected 3");
  CHECK_ERROR(weald_forest_predict(forest, &sample.matrix, -1, numbers, SAMPLE_ROW_COUNT),
              WEALD_ERROR_ARGUMENT, "thread_count is -1");
}

static void check_matrix_error(weald_matrix x, weald_status status, const char* text) {
  CHECK_ERROR(weald_forest_predict(forest, &x, 0, numbers, x.row_count), status, text);
}

static void test_rejects_invalid_matrices(void) {
  check_matrix_error((weald_matrix){0}, WEALD_ERROR_ARGUMENT, "value_type is 0");
  check_matrix_error(make_row_major_matrix(NULL, 1, 3), WEALD_ERROR_ARGUMENT, "values is NULL");
  check_matrix_error(make_row_major_matrix(numbers, 1, 2), WEALD_ERROR_DATA, "has 2 columns");
  check_matrix_error(make_row_major_matrix(numbers, SIZE_MAX, 3), WEALD_ERROR_ARGUMENT, "too many");
  check_matrix_error(make_row_major_matrix(numbers, SIZE_MAX / 8, 3), WEALD_ERROR_ARGUMENT,
                     "too many");
  weald_matrix x = make_row_major_matrix(numbers, 1, 3);
  x.stride = 2;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "stride is 2, expected 0 or at least 3");
  x.stride = 0;
  x.values = (const char*)numbers + 1;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "values is not aligned to 8 bytes");
  x.values = numbers;
  x.layout = 4;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "layout is 4");
  x.layout = WEALD_LAYOUT_CSR;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "index_type is 0");
  x.index_type = WEALD_TYPE_INT32;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "offsets is NULL");
  x.offsets = (const int32_t[]){0, 2};
  check_matrix_error(x, WEALD_ERROR_DATA, "invalid row offsets");
  x.entry_count = 2;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "indices is NULL");
  x.indices = (const int32_t[]){0, 3};
  check_matrix_error(x, WEALD_ERROR_DATA, "index 3 is out of range");
  x.row_count = SIZE_MAX;
  check_matrix_error(x, WEALD_ERROR_ARGUMENT, "too many");
}

static void check_dataset_error(weald_dataset_parameters parameters, weald_status status,
                                const char* text) {
  weald_dataset* new_dataset;
  CHECK_ERROR(weald_dataset_create(&sample.matrix, &parameters, &new_dataset), status, text);
}

static void test_rejects_invalid_dataset_parameters(void) {
  check_dataset_error((weald_dataset_parameters){0}, WEALD_ERROR_ARGUMENT, "task is 0");
  check_dataset_error((weald_dataset_parameters){.task = WEALD_TASK_REGRESSION}, WEALD_ERROR_DATA,
                      "there is no target");
  weald_dataset_parameters parameters = sample.parameters;
  parameters.weights = &(weald_column){.type = WEALD_TYPE_FLOAT64, .values = numbers};
  check_dataset_error(parameters, WEALD_ERROR_DATA, "weights has 0 entries");
  parameters = sample.parameters;
  parameters.feature_hints = (const weald_feature_hint[]){3};
  parameters.feature_hint_count = 1;
  check_dataset_error(parameters, WEALD_ERROR_ARGUMENT, "feature_hints[0] is 3");
  parameters = sample.parameters;
  parameters.missing_token_count = 1;
  check_dataset_error(parameters, WEALD_ERROR_ARGUMENT, "missing_tokens is NULL");
}

static void test_data_error_has_location(void) {
  const double values[] = {0, 0, 0, 0, 0, INFINITY};
  check_matrix_error(make_row_major_matrix(values, 2, 3), WEALD_ERROR_DATA, "infinite");
  const weald_error_details details = weald_get_last_error_details();
  CHECK(details.row == 1 && details.column == 2);
  CHECK_STRING(details.column_name, "third");
  CHECK_STRING(details.option, "");
}

static void test_option_errors_name_the_option(void) {
  weald_options* options = create_options(5);
  weald_forest* new_forest;
  const char* value;
  CHECK_ERROR(weald_options_set(options, "tree", "1"), WEALD_ERROR_OPTION, "unknown option 'tree'");
  CHECK_ERROR(weald_options_get(options, "tree", &value), WEALD_ERROR_OPTION, "unknown option");
  CHECK_NULL(weald_options_set(options, NULL, "1"), "name");
  CHECK_NULL(weald_options_set(options, "trees", NULL), "value");
  CHECK_ERROR(weald_options_set_double(options, "trees", 0.5), WEALD_ERROR_OPTION, "an integer");
  CHECK_STRING(weald_get_last_error_details().option, "trees");
  CHECK(weald_get_last_error_details().row == -1);
  CHECK_OK(weald_options_get(options, "trees", &value));
  CHECK_STRING(value, "5");
  CHECK_OK(weald_options_set(options, "memory", "1K"));
  CHECK_ERROR(weald_forest_train(dataset, options, &new_forest, NULL), WEALD_ERROR_MEMORY_LIMIT,
              "memory");
  CHECK_OK(weald_options_set(options, "trees", "0"));
  CHECK_ERROR(weald_forest_train(dataset, options, &new_forest, NULL), WEALD_ERROR_OPTION, "trees");
  weald_options_free(options);
}

static void test_reports_unavailable_oob_metrics(void) {
  weald_oob* oob;
  double weight_values[SAMPLE_ROW_COUNT];  // Row 0 has such a large weight that it is in every bag.
  for (int row = 0; row < SAMPLE_ROW_COUNT; ++row) weight_values[row] = row == 0 ? 500 : 1;
  weald_dataset_parameters parameters = sample.parameters;
  parameters.weights = &(weald_column){
      .type = WEALD_TYPE_FLOAT64, .values = weight_values, .row_count = SAMPLE_ROW_COUNT};
  weald_forest_free(train_forest(&sample.matrix, &parameters, 20, &oob));
  CHECK_ERROR(weald_oob_get_metric(oob, "error", numbers), WEALD_ERROR_DATA,
              "there are no out-of-bag metrics: ");
  CHECK_ERROR(weald_oob_get_metric(oob, "speed", numbers), WEALD_ERROR_ARGUMENT,
              "unknown metric 'speed'");
  weald_oob_free(oob);
}

static int cancel_after_three_trees(size_t finished_tree_count, size_t tree_count,
                                    void* last_tree_count) {
  CHECK(tree_count == 50);
  *(size_t*)last_tree_count = finished_tree_count;
  return finished_tree_count == 3;
}

static void test_progress_callback_cancels_training(void) {
  weald_options* options = create_options(50);
  weald_forest* new_forest;
  size_t last_tree_count = 0;
  CHECK_OK(
      weald_options_set_progress_callback(options, cancel_after_three_trees, &last_tree_count));
  CHECK_OK(weald_options_set(options, "threads", "1"));
  CHECK_ERROR(weald_forest_train(dataset, options, &new_forest, NULL), WEALD_ERROR_CANCELLED,
              "cancelled");
  CHECK(last_tree_count == 3);
  CHECK_OK(weald_options_set_progress_callback(options, NULL, NULL));
  CHECK_OK(weald_forest_train(dataset, options, &new_forest, NULL));
  weald_forest_free(new_forest);
  weald_options_free(options);
}

static void* fail_on_new_thread(void* unused) {
  CHECK_STRING(weald_get_last_error(), "");
  CHECK_NULL(weald_options_create(NULL), "options");
  return unused;
}

static void test_last_error_is_per_thread(void) {
  weald_forest* new_forest;
  CHECK_ERROR(weald_forest_load("absent.weald", &new_forest), WEALD_ERROR_FILE, "absent.weald");
  const char* message = weald_get_last_error();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_on_new_thread, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK_OK(weald_forest_get_importances(forest, numbers, SAMPLE_COLUMN_COUNT));
  CHECK(weald_get_last_error() == message && strstr(message, "absent.weald") != NULL);
}

int main(void) {
  initialize_sample(&sample);
  sample.parameters.feature_names = (const char* const[]){"first", "second", "third"};
  sample.parameters.feature_name_count = SAMPLE_COLUMN_COUNT;
  CHECK_OK(weald_dataset_create(&sample.matrix, &sample.parameters, &dataset));
  CHECK_OK(weald_forest_train(dataset, NULL, &forest, NULL));
  test_rejects_null_forest();
  test_rejects_other_null_handles();
  test_rejects_null_inputs_and_results();
  test_rejects_invalid_matrices();
  test_rejects_invalid_dataset_parameters();
  test_data_error_has_location();
  test_option_errors_name_the_option();
  test_reports_unavailable_oob_metrics();
  test_progress_callback_cancels_training();
  test_last_error_is_per_thread();
  weald_forest_free(forest);
  weald_dataset_free(dataset);
  return 0;
}
