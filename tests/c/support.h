#ifndef WEALD_TESTS_C_SUPPORT_H
#define WEALD_TESTS_C_SUPPORT_H

// Assertions and a small dataset for the tests that are written in C. A failed assertion aborts.

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <weald/weald.h>

#define COUNT_ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) check_condition((condition), #condition, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK((call) == WEALD_OK)
#define CHECK_STRING(actual, expected) CHECK(strcmp((actual), (expected)) == 0)
/// Checks that `call` returns `status`, and that its message contains `text`.
#define CHECK_ERROR(call, status, text) \
  CHECK((call) == (status) && strstr(weald_get_last_error(), (text)) != NULL)

void check_condition(bool condition, const char* expression, const char* file, int line);

bool are_arrays_equal(const double* first, const double* second, size_t count);

weald_matrix make_row_major_matrix(const double* values, size_t row_count, size_t column_count);

/// Returns the options for `tree_count` trees.
weald_options* create_options(int64_t tree_count);

/// Trains one tree on all rows and features, which predicts every training row exactly. Frees
/// `dataset`.
weald_forest* train_exact_tree(weald_dataset* dataset);

bool have_equal_bytes(const weald_forest* first, const weald_forest* second);

/// Returns the only entry of `diagnostics`.
const weald_diagnostic* get_only_diagnostic(const weald_diagnostics* diagnostics);

enum { SAMPLE_ROW_COUNT = 120, SAMPLE_COLUMN_COUNT = 3, SAMPLE_CLASS_COUNT = 3 };

/// Small integers, many of them zero. Column 0 determines the label: 10, 20 or 30.
typedef struct Sample {
  double x[SAMPLE_ROW_COUNT][SAMPLE_COLUMN_COUNT];
  int64_t labels[SAMPLE_ROW_COUNT];
  weald_matrix matrix;
  weald_column target;
  weald_dataset_parameters parameters;
} Sample;

void initialize_sample(Sample* sample);

/// `oob` is optional.
weald_forest* train_forest(const weald_matrix* features, const weald_dataset_parameters* parameters,
                           int64_t tree_count, weald_oob** oob);

#endif
