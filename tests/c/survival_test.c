// Survival targets, curves and concordance.

#include "support.h"

enum { ROW_COUNT = 4, TIME_COUNT = 2, VALUE_COUNT = ROW_COUNT * TIME_COUNT };

int main(void) {
  // A constant feature gives one leaf, whose hazards are 1/4 at time 1 and 1/2 at time 3.
  static const double x[ROW_COUNT] = {0};
  static const double times[ROW_COUNT] = {1, 2, 3, 4};
  static const char* const events[ROW_COUNT] = {"yes", "no", "yes", "no"};
  const weald_matrix matrix = make_row_major_matrix(x, ROW_COUNT, 1);
  const weald_column targets[] = {
      {.name = "days", .type = WEALD_TYPE_FLOAT64, .values = times, .row_count = ROW_COUNT},
      {.name = "died", .type = WEALD_TYPE_STRING, .values = events, .row_count = ROW_COUNT}};
  weald_dataset_parameters parameters = {
      .task = WEALD_TASK_SURVIVAL, .targets = targets, .target_count = 1};
  weald_dataset* dataset;
  CHECK_ERROR(weald_dataset_create(&matrix, &parameters, &dataset), WEALD_ERROR_DATA,
              "the times and the events");
  parameters.target_count = 2;
  CHECK_OK(weald_dataset_create(&matrix, &parameters, &dataset));
  weald_forest* forest = train_exact_tree(dataset);
  weald_forest_info info;
  CHECK_OK(weald_forest_get_info(forest, &info));
  CHECK(info.task == WEALD_TASK_SURVIVAL);
  double risks[ROW_COUNT];
  CHECK_OK(weald_forest_predict(forest, &matrix, 0, risks, ROW_COUNT));
  CHECK(risks[0] == 0.25 + 0.75);

  weald_survival_curves* curves;
  CHECK_OK(weald_survival_curves_create(forest, 0, &curves));
  weald_forest_free(forest);
  static const double curve_times[TIME_COUNT] = {3, 2.5};
  double values[VALUE_COUNT];
  CHECK_OK(weald_survival_curves_predict(curves, WEALD_CURVE_SURVIVAL, &matrix, curve_times,
                                         TIME_COUNT, 0, values, VALUE_COUNT));
  CHECK(values[0] == 0.375 && values[1] == 0.75);
  CHECK_OK(weald_survival_curves_predict(curves, WEALD_CURVE_CUMULATIVE_HAZARD, &matrix,
                                         curve_times, TIME_COUNT, 0, values, VALUE_COUNT));
  CHECK(values[0] == 0.75 && values[1] == 0.25);
  weald_survival_curves_free(curves);

  // Row 0 outranks two of its three successors, and row 2 its only one.
  static const uint8_t indicators[ROW_COUNT] = {1, 0, 1, 0};
  static const double scores[ROW_COUNT] = {3, 4, 2, 1};
  double index;
  CHECK_OK(weald_compute_concordance_index(times, indicators, scores, NULL, ROW_COUNT, &index));
  CHECK(index == 0.75);
  return 0;
}
