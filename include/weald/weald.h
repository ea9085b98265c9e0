#ifndef WEALD_WEALD_H
#define WEALD_WEALD_H

// The C API. It is C99, and can be included from C++.
//
// - A function that returns weald_status reports a failure through it and weald_get_last_error().
// - A pointer argument must not be NULL, unless it is called optional or its count is 0.
// - A handle that a function returns belongs to the caller, who passes it to the weald_*_free() of
//   its type. It is set to NULL on failure. Freeing NULL does nothing. Handles can be freed in any
//   order, and none refers to the caller's arrays.
// - Strings are UTF-8 and NUL-terminated. A string or array that a function returns belongs to the
//   handle that it came from, and is valid until that handle is changed or freed.
// - Any number of threads may use a handle through a const pointer.
// - `thread_count` = 0 uses every usable core. No result depends on it.
// - An output array is row-major, and its element count must equal the size of the result.
// - Zero-initialize an input struct, so that the fields that are not set have their defaults.

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): C declarations.

#include <stddef.h>
#include <stdint.h>

#define WEALD_C_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// Defined by Arrow's abi.h, nanoarrow or <weald/arrow_abi.h>.
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

typedef struct weald_buffer weald_buffer;
typedef struct weald_dataset weald_dataset;
typedef struct weald_diagnostics weald_diagnostics;
typedef struct weald_encoded_table weald_encoded_table;
typedef struct weald_explainer weald_explainer;
typedef struct weald_forest weald_forest;
typedef struct weald_intervals weald_intervals;
typedef struct weald_oob weald_oob;
typedef struct weald_options weald_options;
typedef struct weald_proximities weald_proximities;
typedef struct weald_proximity_matrix weald_proximity_matrix;
typedef struct weald_quantiles weald_quantiles;
typedef struct weald_survival_curves weald_survival_curves;
typedef struct weald_standard_errors weald_standard_errors;
typedef struct weald_table weald_table;
typedef struct weald_trials weald_trials;

/// The release of the library, such as "0.4.0".
WEALD_C_API const char* weald_get_version(void);

// Errors

typedef int32_t weald_status;
enum {
  WEALD_OK = 0,
  /// An argument is NULL, or is an index, enumerator or array size that is out of range.
  WEALD_ERROR_ARGUMENT = 1,
  WEALD_ERROR_OPTION = 2,        ///< An option is unknown, out of range, or contradicts the data.
  WEALD_ERROR_DATA = 3,          ///< The input data is invalid, or does not match the model.
  WEALD_ERROR_FILE = 4,          ///< A file cannot be read or written, or stored bytes are corrupt.
  WEALD_ERROR_MEMORY_LIMIT = 5,  ///< The job does not fit in its memory limit.
  WEALD_ERROR_OUT_OF_MEMORY = 6,  ///< An allocation failed.
  WEALD_ERROR_CANCELLED = 7,      ///< The progress callback cancelled training.
  WEALD_ERROR_OTHER = 8           ///< Such as a request for the classes of a regression forest.
};

/// The message of the last call that failed on this thread, or "" if none has. It is valid until
/// another call fails on this thread.
WEALD_C_API const char* weald_get_last_error(void);

typedef struct weald_error_details {
  int64_t row;              ///< The zero-based row of a data error, or -1.
  int64_t column;           ///< The zero-based feature index of a data error, or -1.
  const char* column_name;  ///< The column of a data error, or "".
  const char* option;       ///< The option of an option error, or "".
} weald_error_details;

/// What the message of weald_get_last_error() refers to. The strings have the same lifetime.
WEALD_C_API weald_error_details weald_get_last_error_details(void);

// Matrices

/// The element type of an array. A field that accepts only some types lists them.
typedef int32_t weald_type;
enum {
  WEALD_TYPE_FLOAT32 = 1,  ///< float; NaN is missing.
  WEALD_TYPE_FLOAT64 = 2,  ///< double; NaN is missing.
  WEALD_TYPE_INT32 = 3,
  WEALD_TYPE_INT64 = 4,
  WEALD_TYPE_STRING = 5,    ///< const char*; NULL is missing.
  WEALD_TYPE_CATEGORY = 6,  ///< An int32_t index into a list of categories; negative is missing.
  WEALD_TYPE_ORDINAL = 7    ///< The same, where the order of the list is meaningful.
};

typedef int32_t weald_layout;
enum {
  WEALD_LAYOUT_ROW_MAJOR = 0,
  WEALD_LAYOUT_COLUMN_MAJOR = 1,
  WEALD_LAYOUT_CSR = 2,
  WEALD_LAYOUT_CSC = 3
};

/// A view of a dense or sparse matrix. In prediction it has one column for each feature, in order,
/// and the value of a categorical or ordinal feature is the index of its category.
typedef struct weald_matrix {
  weald_layout layout;
  weald_type value_type;  ///< WEALD_TYPE_FLOAT32 or WEALD_TYPE_FLOAT64.
  size_t row_count;
  size_t column_count;
  const void* values;
  /// Dense: the distance in elements between rows (row-major) or columns; 0 if they are contiguous.
  size_t stride;
  // Sparse: row (CSR) or column (CSC) i has the entries in [offsets[i], offsets[i + 1]), whose
  // `indices` are strictly ascending. Elements that are not stored are zero.
  size_t entry_count;     ///< The length of `values` and of `indices`.
  weald_type index_type;  ///< Of `indices` and `offsets`: WEALD_TYPE_INT32 or WEALD_TYPE_INT64.
  const void* indices;
  const void* offsets;
} weald_matrix;

// Tables

/// A view of a named array with one value for each row.
typedef struct weald_column {
  const char* name;  ///< Optional.
  weald_type type;
  const void* values;
  size_t row_count;
  const char* const* categories;  ///< For WEALD_TYPE_CATEGORY and WEALD_TYPE_ORDINAL.
  size_t category_count;
} weald_column;

/// Copies `columns`, which must have equal lengths.
WEALD_C_API weald_status weald_table_create(const weald_column* columns, size_t column_count,
                                            weald_table** table);

// Weald never releases or moves an Arrow struct that is passed to it: on success and on failure,
// the caller still owns it, and may release it as soon as the call returns.

/// Copies a record batch: a struct array with one child for each column.
WEALD_C_API weald_status weald_table_import_arrow(const struct ArrowSchema* schema,
                                                  const struct ArrowArray* batch, int thread_count,
                                                  weald_table** table);
/// Reads the remaining record batches of `stream`. Weald releases the schema and the batches that
/// it gets from the stream, at the latest in weald_table_free().
WEALD_C_API weald_status weald_table_import_arrow_stream(struct ArrowArrayStream* stream,
                                                         int thread_count, weald_table** table);
WEALD_C_API weald_status weald_table_get_shape(const weald_table* table, size_t* row_count,
                                               size_t* column_count);
WEALD_C_API void weald_table_free(weald_table* table);

// Diagnostics: warnings from type inference and encoding. Weald never prints them.

typedef int32_t weald_diagnostic_kind;
enum {
  /// `row_count` values, such as `value`, were not seen in training and are treated as missing.
  WEALD_DIAGNOSTIC_UNSEEN_CATEGORY = 0,
  WEALD_DIAGNOSTIC_NORMALIZED_VALUE = 1,      ///< `value` matched the category `match` inexactly.
  WEALD_DIAGNOSTIC_IDENTIFIER_COLUMN = 2,     ///< Ignored: most of its strings are distinct.
  WEALD_DIAGNOSTIC_DATE_COLUMN = 3,           ///< Ignored: its strings are dates.
  WEALD_DIAGNOSTIC_UNIT_COLUMN = 4,           ///< Numeric: its strings have the unit `value`.
  WEALD_DIAGNOSTIC_DATE_LIKE_CATEGORIES = 5,  ///< Categorical, but its strings resemble dates.
  WEALD_DIAGNOSTIC_SIMILAR_CATEGORIES = 6,    ///< The categories `value` and `match` are similar.
  WEALD_DIAGNOSTIC_ROW_NUMBER_COLUMN = 7      ///< Ignored: it holds row numbers.
};

typedef struct weald_diagnostic {
  weald_diagnostic_kind kind;
  const char* message;
  size_t column;  ///< The feature index.
  const char* column_name;
  size_t row_count;
  const char* value;
  const char* match;
} weald_diagnostic;

WEALD_C_API weald_status weald_diagnostics_get_entries(const weald_diagnostics* diagnostics,
                                                       const weald_diagnostic** entries,
                                                       size_t* entry_count);
WEALD_C_API void weald_diagnostics_free(weald_diagnostics* diagnostics);

// Training data

typedef int32_t weald_task;
enum {
  WEALD_TASK_CLASSIFICATION = 1,
  WEALD_TASK_REGRESSION = 2,
  WEALD_TASK_SURVIVAL = 3,
  WEALD_TASK_ANOMALY = 4
};

/// Overrides type inference for one feature of a table.
typedef int32_t weald_feature_hint;
enum { WEALD_HINT_AUTOMATIC = 0, WEALD_HINT_NUMERIC = 1, WEALD_HINT_CATEGORICAL = 2 };

/// Everything in a dataset but its features. With a table, a target, `weights` or `groups` that has
/// only a `name` refers to that column of the table, which is then not a feature.
typedef struct weald_dataset_parameters {
  weald_task task;
  /// Class labels or numbers, one column for each output. For WEALD_TASK_SURVIVAL two columns: the
  /// times, and the event indicators (1, true or yes for an event; 0, false or no if censored).
  const weald_column* targets;
  size_t target_count;
  const weald_column* weights;       ///< Optional.
  const weald_column* groups;        ///< Optional. Rows with equal values are sampled as one unit.
  const char* const* feature_names;  ///< Only for a matrix: one for each column, or none.
  size_t feature_name_count;
  const weald_feature_hint* feature_hints;  ///< Only for a table: one for each feature, or none.
  size_t feature_hint_count;
  /// Optional. Replaces the default tokens NA, NaN, null and ?. A number, such as "-999", is also
  /// missing in every numeric feature.
  const char* const* missing_tokens;
  size_t missing_token_count;
  int thread_count;
  /// In bytes, or 0 for none. Dense data that exceeds it is prepared in a temporary file.
  uint64_t memory_limit;
  const char* scratch_directory;  ///< Optional; the directory of that file.
} weald_dataset_parameters;

/// Validates and presorts training data, whose features are all numeric.
WEALD_C_API weald_status weald_dataset_create(const weald_matrix* features,
                                              const weald_dataset_parameters* parameters,
                                              weald_dataset** dataset);
/// Infers the type of each feature from its column. `diagnostics` is optional.
WEALD_C_API weald_status weald_dataset_create_from_table(const weald_table* table,
                                                         const weald_dataset_parameters* parameters,
                                                         weald_dataset** dataset,
                                                         weald_diagnostics** diagnostics);
/// Writes a prepared-dataset file. Fails if the dataset is stored sparse.
WEALD_C_API weald_status weald_dataset_save(const weald_dataset* dataset, const char* path);
/// Memory-maps a prepared-dataset file, such as the output of `weald prepare`.
WEALD_C_API weald_status weald_dataset_load(const char* path, weald_dataset** dataset);
WEALD_C_API void weald_dataset_free(weald_dataset* dataset);

// Training options, by the names and string values in docs/guide/options.md

typedef struct weald_option {
  const char* name;
  const char* value;  ///< In the format that weald_options_set() reads.
  const char* help;
} weald_option;

/// Called after each tree, from any worker thread but never concurrently. A nonzero result cancels
/// training. It must return normally: no longjmp, exception or panic may leave it.
typedef int (*weald_progress_callback)(size_t finished_tree_count, size_t tree_count,
                                       void* user_data);

/// Creates the default options.
WEALD_C_API weald_status weald_options_create(weald_options** options);
/// Parses `value`, such as "500", "sqrt" or "true", in any locale. Training checks its range.
WEALD_C_API weald_status weald_options_set(weald_options* options, const char* name,
                                           const char* value);
/// For an option such as max_features, an integer is a count.
WEALD_C_API weald_status weald_options_set_int64(weald_options* options, const char* name,
                                                 int64_t value);
/// For an option such as max_features, a double is a fraction.
WEALD_C_API weald_status weald_options_set_double(weald_options* options, const char* name,
                                                  double value);
/// `callback` and `user_data` are optional.
WEALD_C_API weald_status weald_options_set_progress_callback(weald_options* options,
                                                             weald_progress_callback callback,
                                                             void* user_data);
WEALD_C_API weald_status weald_options_get(const weald_options* options, const char* name,
                                           const char** value);
/// Lists every option of this release.
WEALD_C_API weald_status weald_options_get_entries(const weald_options* options,
                                                   const weald_option** entries,
                                                   size_t* entry_count);
WEALD_C_API void weald_options_free(weald_options* options);

// Training

/// `options` and `oob` are optional. `*oob` is set to NULL if the option "oob" is false, or if
/// every bag holds every row.
WEALD_C_API weald_status weald_forest_train(const weald_dataset* dataset,
                                            const weald_options* options, weald_forest** forest,
                                            weald_oob** oob);
WEALD_C_API void weald_forest_free(weald_forest* forest);

/// `name` is "error", "log_loss", "roc_auc", "average_precision", "balanced_accuracy" or
/// "brier_score" in classification, "rmse", "r2" or "mae" in regression, and "concordance_index" in
/// survival analysis. An undefined metric, or one of another task, is NaN. Fails with
/// WEALD_ERROR_DATA if the rows that have an out-of-bag prediction are not representative of the
/// data.
WEALD_C_API weald_status weald_oob_get_metric(const weald_oob* oob, const char* name,
                                              double* value);
/// As weald_oob_get_metric(), for the best constant prediction.
WEALD_C_API weald_status weald_oob_get_baseline_metric(const weald_oob* oob, const char* name,
                                                       double* value);
/// As weald_oob_get_metric(), for one class against the rest. `name` is "prevalence", "precision",
/// "recall", "roc_auc" or "average_precision".
WEALD_C_API weald_status weald_oob_get_class_metric(const weald_oob* oob, size_t output_index,
                                                    size_t class_id, const char* name,
                                                    double* value);
/// As weald_forest_predict() for the training rows; NaN for a row that was in every bag.
WEALD_C_API weald_status weald_oob_get_predictions(const weald_oob* oob, const double** values,
                                                   size_t* value_count);
/// As weald_forest_predict_proba(). Empty unless the option "oob_probabilities" is true.
WEALD_C_API weald_status weald_oob_get_probabilities(const weald_oob* oob, const double** values,
                                                     size_t* value_count);
/// Element i is the misclassification rate, or the mean squared error, of the first i + 1 trees.
/// Empty if there are no metrics.
WEALD_C_API weald_status weald_oob_get_error_curve(const weald_oob* oob, const double** values,
                                                   size_t* value_count);
WEALD_C_API void weald_oob_free(weald_oob* oob);

// Anomaly detection by isolation forests, which need no weald_dataset. weald_forest_predict() gives
// each row's anomaly score, in (0, 1].

/// `parameters` and `options` are optional. `parameters` has no targets or groups, and its `task`
/// is 0 or WEALD_TASK_ANOMALY. If the option "max_samples" is left at "all", a bag is 256 rows
/// without replacement.
WEALD_C_API weald_status weald_forest_train_anomaly(const weald_matrix* features,
                                                    const weald_dataset_parameters* parameters,
                                                    const weald_options* options,
                                                    weald_forest** forest);
/// Infers the type of each feature from its column. `diagnostics` is optional.
WEALD_C_API weald_status weald_forest_train_anomaly_from_table(
    const weald_table* table, const weald_dataset_parameters* parameters,
    const weald_options* options, weald_forest** forest, weald_diagnostics** diagnostics);
/// A row whose score exceeds `threshold` is an outlier. It is 0.5, unless the option
/// "contamination" was set.
WEALD_C_API weald_status weald_forest_get_anomaly_threshold(const weald_forest* forest,
                                                            double* threshold);

// Tuning

/// Runs the default search from `options`, and returns the best forest as weald_forest_train()
/// does. `metric` ranks the candidates, and is "log_loss" or "rmse" by default. `options`,
/// `metric`, `oob` and `trials` are optional.
WEALD_C_API weald_status weald_forest_tune(const weald_dataset* dataset,
                                           const weald_options* options, const char* metric,
                                           weald_forest** forest, weald_oob** oob,
                                           weald_trials** trials);
/// The same for exactly the given `candidates`. It uses the first one's progress callback.
WEALD_C_API weald_status weald_forest_tune_candidates(const weald_dataset* dataset,
                                                      const weald_options* const* candidates,
                                                      size_t candidate_count, const char* metric,
                                                      weald_forest** forest, weald_oob** oob,
                                                      weald_trials** trials);
WEALD_C_API weald_status weald_trials_get_count(const weald_trials* trials, size_t* trial_count);
/// Creates a copy of the options of a trial. Index 0 is the selected candidate.
WEALD_C_API weald_status weald_trials_get_options(const weald_trials* trials, size_t index,
                                                  weald_options** options);
/// `name` is as in weald_oob_get_metric(). The value is NaN if the trial has no score.
WEALD_C_API weald_status weald_trials_get_metric(const weald_trials* trials, size_t index,
                                                 const char* name, double* value);
WEALD_C_API void weald_trials_free(weald_trials* trials);

// Files and bytes

/// Replaces `path` atomically.
WEALD_C_API weald_status weald_forest_save(const weald_forest* forest, const char* path);
/// Returns the contents of the file that weald_forest_save() writes.
WEALD_C_API weald_status weald_forest_save_bytes(const weald_forest* forest, weald_buffer** buffer);
/// `input_type` is WEALD_TYPE_FLOAT32 or WEALD_TYPE_FLOAT64.
WEALD_C_API weald_status weald_forest_save_onnx(const weald_forest* forest, const char* path,
                                                weald_type input_type);
WEALD_C_API weald_status weald_forest_load(const char* path, weald_forest** forest);
/// Memory-maps the file, so that processes share its memory. The file may then be renamed, deleted
/// or replaced by weald_forest_save(), but must not be overwritten in place.
WEALD_C_API weald_status weald_forest_load_mapped(const char* path, weald_forest** forest);
WEALD_C_API weald_status weald_forest_load_bytes(const void* bytes, size_t byte_count,
                                                 weald_forest** forest);
WEALD_C_API weald_status weald_buffer_get_bytes(const weald_buffer* buffer, const void** bytes,
                                                size_t* byte_count);
WEALD_C_API void weald_buffer_free(weald_buffer* buffer);

// The schema and other properties of a forest

typedef struct weald_forest_info {
  weald_task task;
  size_t feature_count;
  size_t output_count;
  size_t class_count;  ///< The total of all outputs; 0 in regression.
  size_t tree_count;
  size_t node_count;
} weald_forest_info;

/// What the value of a feature in a weald_matrix means.
typedef int32_t weald_feature_kind;
enum {
  WEALD_FEATURE_NUMERIC = 0,
  WEALD_FEATURE_CATEGORICAL = 1,  ///< The index of an unordered category.
  WEALD_FEATURE_ORDINAL = 2,      ///< The index of an ordered category.
  WEALD_FEATURE_TIMESTAMP = 3,    ///< Seconds since 1970-01-01 00:00 UTC.
  WEALD_FEATURE_DURATION = 4,     ///< Seconds.
  WEALD_FEATURE_IGNORED = 5       ///< No tree reads it.
};

typedef struct weald_feature_info {
  const char* name;  ///< "" if the training data had no names.
  weald_feature_kind kind;
  size_t category_count;
  const char* unit;  ///< The unit in the training strings, such as "kg", or "".
} weald_feature_info;

/// The type of the class labels before their conversion to strings.
typedef int32_t weald_label_type;
enum {
  WEALD_LABEL_INTEGER = 0,
  WEALD_LABEL_REAL = 1,
  WEALD_LABEL_TEXT = 2,
  WEALD_LABEL_BOOLEAN = 3
};

typedef struct weald_output_info {
  const char* name;
  weald_label_type label_type;
  size_t class_count;  ///< 0 in regression.
} weald_output_info;

WEALD_C_API weald_status weald_forest_get_info(const weald_forest* forest, weald_forest_info* info);
WEALD_C_API weald_status weald_forest_get_feature(const weald_forest* forest, size_t feature_index,
                                                  weald_feature_info* info);
WEALD_C_API weald_status weald_forest_get_category(const weald_forest* forest, size_t feature_index,
                                                   size_t category_index, const char** category);
WEALD_C_API weald_status weald_forest_get_output(const weald_forest* forest, size_t output_index,
                                                 weald_output_info* info);
/// Class ids number the labels of an output in sorted order.
WEALD_C_API weald_status weald_forest_get_class_label(const weald_forest* forest,
                                                      size_t output_index, size_t class_id,
                                                      const char** label);
/// Returns a new handle with the options that affect the model.
WEALD_C_API weald_status weald_forest_get_options(const weald_forest* forest,
                                                  weald_options** options);

// Prediction. One dense row stays on the calling thread and allocates nothing, unless the model has
// over a thousand classes.

/// Shape (row_count, output_count): the mean, or the predicted class: its label if labels are
/// numbers, else its id.
WEALD_C_API weald_status weald_forest_predict(const weald_forest* forest, const weald_matrix* x,
                                              int thread_count, double* predictions,
                                              size_t prediction_count);
/// Shape (row_count, class_count).
WEALD_C_API weald_status weald_forest_predict_proba(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    double* probabilities,
                                                    size_t probability_count);
/// Shape (row_count, output_count): the id of the class that the decision threshold selects, or
/// else of the most probable class. Ties go to the lowest id.
WEALD_C_API weald_status weald_forest_predict_class(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    uint32_t* class_ids, size_t class_id_count);
/// Shape (row_count, output_count): the label of that class. The strings belong to `forest`.
WEALD_C_API weald_status weald_forest_predict_label(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    const char** labels, size_t label_count);
/// Shape (row_count, tree_count): the node index of the leaf that the row reaches.
WEALD_C_API weald_status weald_forest_predict_leaf(const weald_forest* forest,
                                                   const weald_matrix* x, int thread_count,
                                                   uint32_t* leaf_ids, size_t leaf_id_count);

/// Selects the forest's features from `table` by name, and converts them by its input rules. A
/// category unseen in training becomes missing, and is reported in the optional `diagnostics`.
WEALD_C_API weald_status weald_forest_encode(const weald_forest* forest, const weald_table* table,
                                             int thread_count, weald_encoded_table** encoded_table,
                                             weald_diagnostics** diagnostics);
/// Returns a view of `encoded_table`, for any function that predicts or explains.
WEALD_C_API weald_status weald_encoded_table_get_matrix(const weald_encoded_table* encoded_table,
                                                        weald_matrix* matrix);
WEALD_C_API void weald_encoded_table_free(weald_encoded_table* encoded_table);

/// weald_forest_encode() and weald_forest_predict() on one Arrow record batch.
WEALD_C_API weald_status weald_forest_predict_arrow(const weald_forest* forest,
                                                    const struct ArrowSchema* schema,
                                                    const struct ArrowArray* batch,
                                                    int thread_count, double* predictions,
                                                    size_t prediction_count,
                                                    weald_diagnostics** diagnostics);
/// weald_forest_encode() and weald_forest_predict_proba() on one Arrow record batch.
WEALD_C_API weald_status weald_forest_predict_proba_arrow(const weald_forest* forest,
                                                          const struct ArrowSchema* schema,
                                                          const struct ArrowArray* batch,
                                                          int thread_count, double* probabilities,
                                                          size_t probability_count,
                                                          weald_diagnostics** diagnostics);

// Quantiles and prediction intervals, for a forest that was trained with the option "quantiles".
// Creating a handle is expensive; reuse it.

typedef int32_t weald_uncertainty_method;
enum {
  /// Quantiles are calibrated out of bag, and an interval is the range between two of them.
  WEALD_UNCERTAINTY_CORRECTED = 0,
  /// Quantiles are those of the training targets in a row's leaves, and all intervals have the same
  /// width.
  WEALD_UNCERTAINTY_PLAIN = 1
};

WEALD_C_API weald_status weald_quantiles_create(const weald_forest* forest,
                                                weald_uncertainty_method method, int thread_count,
                                                weald_quantiles** quantiles);
/// Why the correction is unavailable or unreliable for this forest, or "". If it is unavailable,
/// the quantiles are plain.
WEALD_C_API weald_status weald_quantiles_get_warning(const weald_quantiles* quantiles,
                                                     const char** warning);
/// Shape (row_count, probability_count). Each of `probabilities` is in [0, 1].
WEALD_C_API weald_status weald_quantiles_predict(const weald_quantiles* quantiles,
                                                 const weald_matrix* x, const double* probabilities,
                                                 size_t probability_count, int thread_count,
                                                 double* values, size_t value_count);
WEALD_C_API void weald_quantiles_free(weald_quantiles* quantiles);

WEALD_C_API weald_status weald_intervals_create(const weald_forest* forest,
                                                weald_uncertainty_method method, int thread_count,
                                                weald_intervals** intervals);
/// Shape (row_count, 2): the lower and the upper bound. `coverage` is in (0, 1).
WEALD_C_API weald_status weald_intervals_predict(const weald_intervals* intervals,
                                                 const weald_matrix* x, double coverage,
                                                 int thread_count, double* bounds,
                                                 size_t bound_count);
WEALD_C_API void weald_intervals_free(weald_intervals* intervals);

// Survival forests, for which weald_forest_predict() gives risk scores

typedef int32_t weald_survival_curve;
enum {
  WEALD_CURVE_SURVIVAL = 0,  ///< The probability of no event up to and including a time.
  WEALD_CURVE_CUMULATIVE_HAZARD = 1
};

/// Indexes the events in the leaves of a survival forest. The result is independent of `forest`.
WEALD_C_API weald_status weald_survival_curves_create(const weald_forest* forest, int thread_count,
                                                      weald_survival_curves** curves);
/// `values` has shape (rows, time_count). `times` are in any order, and are at least 0.
WEALD_C_API weald_status weald_survival_curves_predict(const weald_survival_curves* curves,
                                                       weald_survival_curve curve,
                                                       const weald_matrix* x, const double* times,
                                                       size_t time_count, int thread_count,
                                                       double* values, size_t value_count);
WEALD_C_API void weald_survival_curves_free(weald_survival_curves* curves);
/// Harrell's concordance index of `risks`, or NaN if no pair of rows is comparable. Each array has
/// `row_count` elements, and `weights` is optional.
WEALD_C_API weald_status weald_compute_concordance_index(const double* times, const uint8_t* events,
                                                         const double* risks, const double* weights,
                                                         size_t row_count, double* index);

// Standard errors of predictions. Creating a handle is expensive; reuse it.

/// `dataset` is the forest's training data. It is optional, unless the bags depend on weights,
/// groups or class weights; without it, that fails with WEALD_ERROR_DATA.
WEALD_C_API weald_status weald_standard_errors_create(const weald_forest* forest,
                                                      const weald_dataset* dataset,
                                                      int thread_count,
                                                      weald_standard_errors** standard_errors);
/// Shape (row_count, class_count), or (row_count, output_count) in regression. The optional
/// `recommended_tree_count` is set to 0 if the forest has enough trees for reliable values.
WEALD_C_API weald_status weald_standard_errors_predict(const weald_standard_errors* standard_errors,
                                                       const weald_matrix* x, int thread_count,
                                                       double* values, size_t value_count,
                                                       size_t* recommended_tree_count);
WEALD_C_API void weald_standard_errors_free(weald_standard_errors* standard_errors);

// Proximities: the fraction of the trees in which two rows reach the same leaf

/// Indexes the `reference` rows, such as the training rows.
WEALD_C_API weald_status weald_proximities_create(const weald_forest* forest,
                                                  const weald_matrix* reference, int thread_count,
                                                  weald_proximities** proximities);
/// The proximity of each row of `x` to each reference row. Unless `neighbor_count` is 0, a row
/// keeps only that many of its largest proximities; the lower index wins a tie.
WEALD_C_API weald_status weald_proximities_compute_matrix(const weald_proximities* proximities,
                                                          const weald_matrix* x,
                                                          int64_t neighbor_count, int thread_count,
                                                          weald_proximity_matrix** matrix);
WEALD_C_API void weald_proximities_free(weald_proximities* proximities);
/// Returns a CSR view of `matrix`, with WEALD_TYPE_FLOAT64 values and WEALD_TYPE_INT64 indices.
WEALD_C_API weald_status weald_proximity_matrix_get_view(const weald_proximity_matrix* matrix,
                                                         weald_matrix* view);
WEALD_C_API void weald_proximity_matrix_free(weald_proximity_matrix* matrix);
/// Breiman's outlier score of each row, among the rows of `x` with the same label. `labels` is
/// optional, and has `row_count` elements.
WEALD_C_API weald_status weald_forest_compute_outlier_scores(const weald_forest* forest,
                                                             const weald_matrix* x,
                                                             const int64_t* labels,
                                                             int thread_count, double* scores,
                                                             size_t row_count);

// Importances and SHAP values

/// Each feature's fraction of the total impurity decrease.
WEALD_C_API weald_status weald_forest_get_importances(const weald_forest* forest,
                                                      double* importances, size_t feature_count);
/// For each feature, the increase in a tree's error when the feature is permuted among its
/// out-of-bag rows: the mean over trees, and the optional standard deviation. `dataset` must be the
/// forest's training data.
WEALD_C_API weald_status weald_forest_compute_permutation_importances(
    const weald_forest* forest, const weald_dataset* dataset, int thread_count, double* means,
    double* deviations, size_t feature_count);
/// For each feature, its bias-corrected impurity importance and the optional p-value. It trains
/// `tree_count` temporary trees for each of `permutation_count` row permutations; 0 selects the
/// default of either. `dataset` must be the forest's training data.
WEALD_C_API weald_status weald_forest_compute_corrected_importances(
    const weald_forest* forest, const weald_dataset* dataset, int64_t permutation_count,
    int64_t tree_count, int thread_count, double* importances, double* p_values,
    size_t feature_count);

/// Precomputes what exact path-dependent SHAP values need; reuse the result.
WEALD_C_API weald_status weald_explainer_create(const weald_forest* forest, int thread_count,
                                                weald_explainer** explainer);
/// A probability for each class, or a value for each output. A row's SHAP values sum to its
/// prediction minus these.
WEALD_C_API weald_status weald_explainer_get_base_values(const weald_explainer* explainer,
                                                         const double** base_values,
                                                         size_t* base_value_count);
/// Shape (row_count, feature_count, base_value_count).
WEALD_C_API weald_status weald_explainer_compute_shap_values(const weald_explainer* explainer,
                                                             const weald_matrix* x,
                                                             int thread_count, double* shap_values,
                                                             size_t shap_value_count);
WEALD_C_API void weald_explainer_free(weald_explainer* explainer);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif
