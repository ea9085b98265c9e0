// Tables of C arrays: type inference, the schema, encoding and diagnostics.

#include "support.h"

enum { ROW_COUNT = 6 };

static const char* const kColors[ROW_COUNT] = {"red", "green", NULL, "red", "green", "red"};
static const char* const kMasses[ROW_COUNT] = {"1 kg", "2 kg", "3 kg", "4 kg", "5 kg", "6 kg"};
static const char* const kSizes[] = {"small", "medium", "large"};
static const int32_t kSizeCodes[ROW_COUNT] = {0, 0, 0, 0, -1, 0};
static const int64_t kZones[ROW_COUNT] = {7, 7, 7, 7, 7, INT64_MAX};
static const char* const kFruits[ROW_COUNT] = {"cherry", "lime", "fig", "cherry", "lime", "cherry"};

static weald_column make_string_column(const char* name, const char* const* values,
                                       size_t row_count) {
  return (weald_column){
      .name = name, .type = WEALD_TYPE_STRING, .values = values, .row_count = row_count};
}

static weald_table* create_training_table(void) {
  const weald_column columns[] = {
      make_string_column("color", kColors, ROW_COUNT),
      make_string_column("fruit", kFruits, ROW_COUNT),
      make_string_column("mass", kMasses, ROW_COUNT),
      {"size", WEALD_TYPE_ORDINAL, kSizeCodes, ROW_COUNT, kSizes, COUNT_ELEMENTS(kSizes)},
      {.name = "zone", .type = WEALD_TYPE_INT64, .values = kZones, .row_count = ROW_COUNT}};
  weald_table* table;
  CHECK_OK(weald_table_create(columns, COUNT_ELEMENTS(columns), &table));
  return table;
}

static weald_forest* train_fruit_tree(void) {
  weald_table* table = create_training_table();
  const weald_column target = {.name = "fruit"};
  const weald_feature_hint hints[] = {WEALD_HINT_CATEGORICAL, WEALD_HINT_AUTOMATIC,
                                      WEALD_HINT_AUTOMATIC, WEALD_HINT_CATEGORICAL};
  const weald_dataset_parameters parameters = {.task = WEALD_TASK_CLASSIFICATION,
                                               .targets = &target,
                                               .target_count = 1,
                                               .feature_hints = hints,
                                               .feature_hint_count = COUNT_ELEMENTS(hints)};
  weald_dataset* dataset;
  weald_diagnostics* diagnostics;
  CHECK_OK(weald_dataset_create_from_table(table, &parameters, &dataset, &diagnostics));
  weald_table_free(table);
  const weald_diagnostic* diagnostic = get_only_diagnostic(diagnostics);
  CHECK(diagnostic->kind == WEALD_DIAGNOSTIC_UNIT_COLUMN && diagnostic->column == 1);
  weald_diagnostics_free(diagnostics);
  return train_exact_tree(dataset);
}

static void test_schema_describes_features_and_classes(const weald_forest* forest) {
  const weald_feature_info expected_features[] = {{"color", WEALD_FEATURE_CATEGORICAL, 2, ""},
                                                  {"mass", WEALD_FEATURE_NUMERIC, 0, "kg"},
                                                  {"size", WEALD_FEATURE_ORDINAL, 3, ""},
                                                  {"zone", WEALD_FEATURE_CATEGORICAL, 2, ""}};
  weald_feature_info feature;
  for (size_t index = 0; index < COUNT_ELEMENTS(expected_features); ++index) {
    CHECK_OK(weald_forest_get_feature(forest, index, &feature));
    CHECK_STRING(feature.name, expected_features[index].name);
    CHECK(feature.kind == expected_features[index].kind);
    CHECK(feature.category_count == expected_features[index].category_count);
    CHECK_STRING(feature.unit, expected_features[index].unit);
  }
  const char* text;
  CHECK_OK(weald_forest_get_category(forest, 2, 2, &text));
  CHECK_STRING(text, "large");
  CHECK_OK(weald_forest_get_category(forest, 3, 1, &text));
  CHECK_STRING(text, "9223372036854775807");
  weald_output_info output;
  CHECK_OK(weald_forest_get_output(forest, 0, &output));
  CHECK_STRING(output.name, "fruit");
  CHECK(output.label_type == WEALD_LABEL_TEXT && output.class_count == 3);
  CHECK_OK(weald_forest_get_class_label(forest, 0, 1, &text));
  CHECK_STRING(text, "fig");

  CHECK_ERROR(weald_forest_get_feature(forest, 4, &feature), WEALD_ERROR_ARGUMENT,
              "feature_index is 4, expected less than 4");
  CHECK_ERROR(weald_forest_get_category(forest, 1, 0, &text), WEALD_ERROR_ARGUMENT,
              "category_index is 0");
  CHECK_ERROR(weald_forest_get_output(forest, 1, &output), WEALD_ERROR_ARGUMENT,
              "output_index is 1");
  CHECK_ERROR(weald_forest_get_class_label(forest, 0, 3, &text), WEALD_ERROR_ARGUMENT,
              "class_id is 3");
}

static void test_encoded_table_predicts_training_labels(const weald_forest* forest) {
  weald_table* table = create_training_table();
  weald_encoded_table* encoded_table;
  CHECK_OK(weald_forest_encode(forest, table, 0, &encoded_table, NULL));
  weald_table_free(table);
  weald_matrix x;
  const char* labels[ROW_COUNT];
  CHECK_OK(weald_encoded_table_get_matrix(encoded_table, &x));
  CHECK_OK(weald_forest_predict_label(forest, &x, 0, labels, ROW_COUNT));
  for (int row = 0; row < ROW_COUNT; ++row) CHECK_STRING(labels[row], kFruits[row]);
  weald_encoded_table_free(encoded_table);
}

static void test_encoding_matches_names_and_reports_unseen_categories(const weald_forest* forest) {
  const char* const colors[] = {"blue", "red", "blue"};
  const char* const sizes[] = {"large", "small", NULL};
  const double numbers[] = {7, 7, 7};
  const weald_column columns[] = {
      make_string_column("size", sizes, 3),
      {.name = "zone", .type = WEALD_TYPE_FLOAT64, .values = numbers, .row_count = 3},
      {.name = "mass", .type = WEALD_TYPE_FLOAT64, .values = numbers, .row_count = 3},
      make_string_column("color", colors, 3)};
  weald_table* table;
  weald_encoded_table* encoded_table;
  weald_diagnostics* diagnostics;
  CHECK_OK(weald_table_create(columns, 4, &table));
  CHECK_OK(weald_forest_encode(forest, table, 0, &encoded_table, &diagnostics));
  const weald_diagnostic* diagnostic = get_only_diagnostic(diagnostics);
  CHECK(diagnostic->kind == WEALD_DIAGNOSTIC_UNSEEN_CATEGORY);
  CHECK(diagnostic->column == 0 && diagnostic->row_count == 2);
  CHECK_STRING(diagnostic->column_name, "color");
  CHECK_STRING(diagnostic->value, "blue");
  CHECK(strstr(diagnostic->message, "2 values not seen in training") != NULL);
  weald_matrix x;
  CHECK_OK(weald_encoded_table_get_matrix(encoded_table, &x));
  const double* values = x.values;
  CHECK(x.layout == WEALD_LAYOUT_COLUMN_MAJOR && x.row_count == 3 && x.column_count == 4);
  CHECK(isnan(values[0]) && values[1] == 1 && values[3] == 7 && values[6] == 2 && isnan(values[8]));
  weald_diagnostics_free(diagnostics);
  weald_encoded_table_free(encoded_table);
  weald_table_free(table);

  CHECK_OK(weald_table_create(columns, 3, &table));
  CHECK_ERROR(weald_forest_encode(forest, table, 0, &encoded_table, &diagnostics), WEALD_ERROR_DATA,
              "column 'color': the table has no column of this name");
  CHECK(encoded_table == NULL && diagnostics == NULL);
  weald_table_free(table);
}

static void test_rejects_invalid_row_inputs(void) {
  weald_table* table = create_training_table();
  weald_dataset* dataset;
  weald_column target = {.name = "price"};
  const weald_column color = {.name = "color"};
  weald_dataset_parameters parameters = {
      .task = WEALD_TASK_CLASSIFICATION, .targets = &target, .target_count = 1};
  CHECK_ERROR(weald_dataset_create_from_table(table, &parameters, &dataset, NULL), WEALD_ERROR_DATA,
              "column 'price': the table has no column");
  target.name = "color";
  CHECK_ERROR(weald_dataset_create_from_table(table, &parameters, &dataset, NULL), WEALD_ERROR_DATA,
              "row 2 of target 'color': the label is missing");
  target.name = "fruit";
  parameters.groups = &color;
  CHECK_ERROR(weald_dataset_create_from_table(table, &parameters, &dataset, NULL), WEALD_ERROR_DATA,
              "row 2, column 'color': the group is missing");
  parameters.task = WEALD_TASK_REGRESSION;
  CHECK_ERROR(weald_dataset_create_from_table(table, &parameters, &dataset, NULL), WEALD_ERROR_DATA,
              "row 0 of target 'fruit'");
  CHECK(weald_get_last_error_details().column == -1);
  weald_table_free(table);
}

static void test_rejects_invalid_columns(void) {
  weald_table* table;
  weald_column columns[] = {make_string_column("a", kColors, 3),
                            make_string_column("b", kColors, 2)};
  CHECK_ERROR(weald_table_create(columns, 2, &table), WEALD_ERROR_DATA,
              "column 1 has 2 entries, but the data has 3 rows");
  columns[0].values = NULL;
  CHECK_ERROR(weald_table_create(columns, 1, &table), WEALD_ERROR_ARGUMENT, "values is NULL");
  const int32_t codes[] = {0, 2};
  columns[0] = (weald_column){"a", WEALD_TYPE_CATEGORY, codes, 2, kColors, 2};
  CHECK_ERROR(weald_table_create(columns, 1, &table), WEALD_ERROR_DATA, "the code is 2");
  columns[0].category_count = 3;
  CHECK_ERROR(weald_table_create(columns, 1, &table), WEALD_ERROR_ARGUMENT,
              "categories[2] is NULL");
  columns[0].type = 99;
  CHECK_ERROR(weald_table_create(columns, 1, &table), WEALD_ERROR_ARGUMENT, "type is 99");
}

int main(void) {
  weald_forest* forest = train_fruit_tree();
  test_schema_describes_features_and_classes(forest);
  test_encoded_table_predicts_training_labels(forest);
  test_encoding_matches_names_and_reports_unseen_categories(forest);
  weald_forest_free(forest);
  test_rejects_invalid_row_inputs();
  test_rejects_invalid_columns();
  return 0;
}
