// Training of anomaly forests, and their threshold.

#include "api/c/dataset.hpp"
#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

namespace weald::c {
namespace {

weald_dataset_parameters read_anomaly_parameters(const weald_dataset_parameters* parameters) {
  if (parameters == nullptr) return {};
  if (parameters->task != 0 && parameters->task != WEALD_TASK_ANOMALY)
    throw_invalid_enumerator("task", parameters->task, "0 or WEALD_TASK_ANOMALY");
  if (parameters->target_count > 0)
    throw ArgumentError("target_count must be 0, because an anomaly forest has no targets");
  return *parameters;
}

Forest train_anomaly_forest(const AnomalyDataset& data, const weald_options* options) {
  return options == nullptr ? train(data) : train(data, options->options, options->progress);
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_forest_train_anomaly(const weald_matrix* features,
                                                    const weald_dataset_parameters* parameters,
                                                    const weald_options* options,
                                                    weald_forest** forest) {
  return create_handle("forest", forest, [&] {
    const FeatureView x = make_feature_view("features", features);
    return train_anomaly_forest(make_anomaly_dataset(x, read_anomaly_parameters(parameters)),
                                options);
  });
}

WEALD_C_API weald_status weald_forest_train_anomaly_from_table(
    const weald_table* table, const weald_dataset_parameters* parameters,
    const weald_options* options, weald_forest** forest, weald_diagnostics** diagnostics) {
  clear_result(diagnostics);
  return create_handle("forest", forest, [&] {
    const Table& columns = require_pointer("table", table)->columns;
    Diagnostics collected_diagnostics;
    Forest model = train_anomaly_forest(
        make_anomaly_dataset(columns, read_anomaly_parameters(parameters), collected_diagnostics),
        options);
    return_diagnostics(std::move(collected_diagnostics), diagnostics);
    return model;
  });
}

WEALD_C_API weald_status weald_forest_get_anomaly_threshold(const weald_forest* forest,
                                                            double* threshold) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    *require_pointer("threshold", threshold) = get_anomaly_threshold(model);
  });
}

}  // extern "C"

}  // namespace weald::c
