// Arrow input, and who releases what. The producer frees a batch's buffers when the batch is
// released, so AddressSanitizer detects a view that outlives it.

#include <errno.h>
#include <stdlib.h>
#include <weald/arrow_abi.h>

#include "support.h"

enum { COLUMN_COUNT = 3, BATCH_ROW_COUNT = 4 };

static int unreleased_count;

static void release_field(struct ArrowSchema* field) {
  field->release = NULL;
}

static void release_schema(struct ArrowSchema* schema) {
  schema->release = NULL;
  --unreleased_count;
}

static void export_schema(struct ArrowSchema* schema) {
  static struct ArrowSchema fields[COLUMN_COUNT] = {
      {.format = "g", .name = "x", .release = release_field},
      {.format = "u", .name = "letter", .release = release_field},
      {.format = "l", .name = "y", .release = release_field}};
  static struct ArrowSchema* children[] = {&fields[0], &fields[1], &fields[2]};
  *schema = (struct ArrowSchema){
      .format = "+s", .n_children = COLUMN_COUNT, .children = children, .release = release_schema};
  ++unreleased_count;
}

typedef struct BatchStorage {
  double x[BATCH_ROW_COUNT];
  int32_t letter_offsets[BATCH_ROW_COUNT + 1];
  char letters[BATCH_ROW_COUNT];
  int64_t y[BATCH_ROW_COUNT];
  const void* buffers[COLUMN_COUNT][3];
  struct ArrowArray columns[COLUMN_COUNT];
  struct ArrowArray* children[COLUMN_COUNT];
} BatchStorage;

static void release_column(struct ArrowArray* column) {
  column->release = NULL;
}

static void release_batch(struct ArrowArray* batch) {
  free(batch->private_data);
  batch->release = NULL;
  --unreleased_count;
}

/// Exports the rows x = 0, 0, 1, 1 with `letters`, and y = 1, 2, 3, 4.
static void export_batch(const char* letters, struct ArrowArray* batch) {
  static const void* no_validity[] = {NULL};
  BatchStorage* storage = calloc(1, sizeof(BatchStorage));
  for (int row = 0; row < BATCH_ROW_COUNT; ++row) {
    storage->x[row] = row >= 2;
    storage->letters[row] = letters[row];
    storage->y[row] = storage->letter_offsets[row + 1] = row + 1;
  }
  storage->buffers[0][1] = storage->x;
  storage->buffers[1][1] = storage->letter_offsets;
  storage->buffers[1][2] = storage->letters;
  storage->buffers[2][1] = storage->y;
  for (int column = 0; column < COLUMN_COUNT; ++column) {
    storage->columns[column] = (struct ArrowArray){.length = BATCH_ROW_COUNT,
                                                   .n_buffers = column == 1 ? 3 : 2,
                                                   .buffers = storage->buffers[column],
                                                   .release = release_column};
    storage->children[column] = &storage->columns[column];
  }
  *batch = (struct ArrowArray){.length = BATCH_ROW_COUNT,
                               .n_buffers = 1,
                               .n_children = COLUMN_COUNT,
                               .buffers = no_validity,
                               .children = storage->children,
                               .release = release_batch,
                               .private_data = storage};
  ++unreleased_count;
}

typedef struct StreamState {
  int remaining_batch_count;
  int final_error_code;  ///< Returned after the last batch.
} StreamState;

static int get_stream_schema(struct ArrowArrayStream* stream, struct ArrowSchema* schema) {
  (void)stream;
  export_schema(schema);
  return 0;
}

static int get_next_batch(struct ArrowArrayStream* stream, struct ArrowArray* batch) {
  StreamState* state = stream->private_data;
  batch->release = NULL;
  if (state->remaining_batch_count-- == 0) return state->final_error_code;
  export_batch("abab", batch);
  return 0;
}

static const char* get_stream_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return "disk failure";
}

static void release_stream(struct ArrowArrayStream* stream) {
  stream->release = NULL;
}

static weald_status import_stream(StreamState state, weald_table** table) {
  struct ArrowArrayStream stream = {get_stream_schema, get_next_batch, get_stream_error,
                                    release_stream, &state};
  const weald_status status = weald_table_import_arrow_stream(&stream, 0, table);
  CHECK(stream.release == release_stream);
  stream.release(&stream);
  weald_table* no_table;
  if (status == WEALD_OK) {
    CHECK_ERROR(weald_table_import_arrow_stream(&stream, 0, &no_table), WEALD_ERROR_ARGUMENT,
                "stream is already released");
  }
  return status;
}

/// Frees `table`.
static weald_forest* train_from_table(weald_table* table, weald_task task) {
  const weald_column target = {.name = "y"};
  const weald_dataset_parameters parameters = {.task = task, .targets = &target, .target_count = 1};
  weald_dataset* dataset;
  CHECK_OK(weald_dataset_create_from_table(table, &parameters, &dataset, NULL));
  weald_table_free(table);
  return train_exact_tree(dataset);
}

static void test_table_outlives_batch_and_equals_stream(void) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  export_schema(&schema);
  export_batch("abab", &batch);
  weald_table* table;
  CHECK_OK(weald_table_import_arrow(&schema, &batch, 0, &table));
  CHECK(unreleased_count == 2);
  schema.release(&schema);
  batch.release(&batch);
  weald_forest* from_batch = train_from_table(table, WEALD_TASK_REGRESSION);
  CHECK_OK(import_stream((StreamState){1, 0}, &table));
  weald_forest* from_stream = train_from_table(table, WEALD_TASK_REGRESSION);
  CHECK(unreleased_count == 0);
  CHECK(have_equal_bytes(from_batch, from_stream));
  weald_forest_free(from_batch);
  weald_forest_free(from_stream);
}

static void test_failed_stream_releases_its_batches(void) {
  weald_table* table;
  CHECK_ERROR(import_stream((StreamState){2, EIO}, &table), WEALD_ERROR_DATA, "disk failure");
  CHECK(table == NULL && unreleased_count == 0);
}

static void test_predicts_record_batch(const weald_forest* forest) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  export_schema(&schema);
  export_batch("zbab", &batch);
  double predictions[BATCH_ROW_COUNT];
  weald_diagnostics* diagnostics;
  CHECK_OK(weald_forest_predict_arrow(forest, &schema, &batch, 0, predictions, BATCH_ROW_COUNT,
                                      &diagnostics));
  CHECK(are_arrays_equal(predictions + 1, (const double[]){2, 3, 4}, 3));
  CHECK(get_only_diagnostic(diagnostics)->kind == WEALD_DIAGNOSTIC_UNSEEN_CATEGORY);
  CHECK_STRING(get_only_diagnostic(diagnostics)->value, "z");
  weald_diagnostics_free(diagnostics);

  batch.offset = 2;
  batch.length = 1;
  double probabilities[4];
  CHECK_OK(weald_forest_predict_proba_arrow(forest, &schema, &batch, 0, probabilities, 4, NULL));
  CHECK(are_arrays_equal(probabilities, (const double[]){0, 0, 1, 0}, 4));
  CHECK_ERROR(weald_forest_predict_arrow(forest, &schema, &batch, 0, predictions, 2, &diagnostics),
              WEALD_ERROR_ARGUMENT, "predictions has 2 elements, expected 1 rows x 1 values");
  CHECK(diagnostics == NULL && unreleased_count == 2);
  schema.release(&schema);
  batch.release(&batch);
}

static void test_rejects_batch_that_contradicts_schema(void) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  export_schema(&schema);
  export_batch("abab", &batch);
  weald_table* table;
  CHECK_ERROR(weald_table_import_arrow(schema.children[0], batch.children[0], 0, &table),
              WEALD_ERROR_DATA, "a single column, expected a table");
  CHECK_ERROR(weald_table_import_arrow(&schema, batch.children[0], 0, &table), WEALD_ERROR_DATA,
              "has 0 columns, but its schema has 3");
  batch.offset = 1;
  CHECK_ERROR(weald_table_import_arrow(&schema, &batch, 0, &table), WEALD_ERROR_DATA,
              "column 'x': the Arrow array has length 4");
  batch.offset = -1;
  CHECK_ERROR(weald_table_import_arrow(&schema, &batch, 0, &table), WEALD_ERROR_DATA, "offset -1");
  batch.offset = 0;
  batch.children[2]->dictionary = batch.children[1];
  CHECK_ERROR(weald_table_import_arrow(&schema, &batch, 0, &table), WEALD_ERROR_DATA,
              "column 'y': only one of the Arrow array and its schema has a dictionary");
  schema.release(&schema);
  CHECK_ERROR(weald_table_import_arrow(&schema, &batch, 0, &table), WEALD_ERROR_ARGUMENT,
              "schema is already released");
  batch.release(&batch);
  CHECK_ERROR(weald_table_import_arrow(&schema, &batch, 0, &table), WEALD_ERROR_ARGUMENT,
              "batch is already released");
}

int main(void) {
  test_table_outlives_batch_and_equals_stream();
  test_failed_stream_releases_its_batches();
  weald_table* table;
  size_t row_count;
  size_t column_count;
  CHECK_OK(import_stream((StreamState){3, 0}, &table));
  CHECK_OK(weald_table_get_shape(table, &row_count, &column_count));
  CHECK(row_count == 3 * BATCH_ROW_COUNT && column_count == COLUMN_COUNT);
  weald_forest* forest = train_from_table(table, WEALD_TASK_CLASSIFICATION);
  test_predicts_record_batch(forest);
  weald_forest_free(forest);
  test_rejects_batch_that_contradicts_schema();
  CHECK(unreleased_count == 0);
  return 0;
}
