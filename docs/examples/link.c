// Trains a forest on two interleaved stripes, saves it, and predicts from the saved copy.

#include <stdio.h>
#include <stdlib.h>
#include <weald/weald.h>

enum { ROW_COUNT = 400, COLUMN_COUNT = 2 };

static void check_status(weald_status status) {
  if (status == WEALD_OK) return;
  fprintf(stderr, "%s\n", weald_get_last_error());
  abort();
}

static void train_and_save(const char* path) {
  float x[ROW_COUNT][COLUMN_COUNT];
  int32_t y[ROW_COUNT];
  for (int row = 0; row < ROW_COUNT; ++row) {
    x[row][0] = (float)row;
    x[row][1] = (float)(row % 7);
    y[row] = row / 100 % 2;
  }
  const weald_matrix features = {.value_type = WEALD_TYPE_FLOAT32,
                                 .row_count = ROW_COUNT,
                                 .column_count = COLUMN_COUNT,
                                 .values = x};
  const weald_column target = {.type = WEALD_TYPE_INT32, .values = y, .row_count = ROW_COUNT};
  const weald_dataset_parameters parameters = {
      .task = WEALD_TASK_CLASSIFICATION, .targets = &target, .target_count = 1};
  weald_dataset* dataset;
  check_status(weald_dataset_create(&features, &parameters, &dataset));

  weald_options* options;
  check_status(weald_options_create(&options));
  check_status(weald_options_set(options, "trees", "200"));
  check_status(weald_options_set(options, "seed", "1"));

  weald_forest* forest;
  weald_oob* oob;
  double error;
  check_status(weald_forest_train(dataset, options, &forest, &oob));
  check_status(weald_oob_get_metric(oob, "error", &error));
  printf("out-of-bag error: %g\n", error);
  check_status(weald_forest_save(forest, path));

  weald_oob_free(oob);
  weald_forest_free(forest);
  weald_options_free(options);
  weald_dataset_free(dataset);
}

int main(void) {
  train_and_save("stripes.weald");

  weald_forest* forest;
  check_status(weald_forest_load("stripes.weald", &forest));
  const float values[COLUMN_COUNT] = {150, 3};
  const weald_matrix row = {.value_type = WEALD_TYPE_FLOAT32,
                            .row_count = 1,
                            .column_count = COLUMN_COUNT,
                            .values = values};
  const char* label;
  check_status(weald_forest_predict_label(forest, &row, 0, &label, 1));
  printf("class: %s\n", label);
  weald_forest_free(forest);
  return 0;
}
