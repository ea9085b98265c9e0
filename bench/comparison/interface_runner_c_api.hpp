#pragma once

// Handles and inputs for timing the functions of weald.h.

#include <deque>
#include <map>

#include "interface_runner.hpp"
#include "weald/weald.h"

namespace weald::bench {

inline void check_status(weald_status status) {
  if (status != WEALD_OK) throw std::runtime_error(weald_get_last_error());
}

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

/// Calls create(arguments..., &handle).
template <class T>
Handle<T> create_handle(void (*free_handle)(T*), auto create, auto... arguments) {
  T* handle = nullptr;
  check_status(create(arguments..., &handle));
  return {handle, free_handle};
}

inline Handle<weald_options> create_options(const std::map<std::string, std::string>& values) {
  auto options = create_handle(weald_options_free, weald_options_create);
  for (const auto& [name, value] : values)
    check_status(weald_options_set(options.get(), name.c_str(), value.c_str()));
  return options;
}

/// C views of the benchmark's columns. Each operation builds its own weald_table from them.
class CInputs {
 public:
  explicit CInputs(const BenchmarkInputs& inputs) {
    const std::size_t row_count = inputs.labels.rows();
    for (const Column& column : inputs.table) {
      auto& categories = categories_.emplace_back();
      for (const std::string& category : column.dictionary())
        categories.push_back(category.c_str());
      const void* values = &inputs.feature_values[columns_.size() * row_count];
      if (column.has_dictionary()) values = column.codes().data();
      columns_.push_back({column.name().c_str(),
                          column.has_dictionary() ? WEALD_TYPE_CATEGORY : WEALD_TYPE_FLOAT64,
                          values, row_count, categories.data(), categories.size()});
    }
    labels_ = {"", WEALD_TYPE_INT32, inputs.labels.class_ids().data(), row_count, nullptr, 0};
    amounts_ = {
        "", WEALD_TYPE_FLOAT64, inputs.regression_targets.values().data(), row_count, nullptr, 0};
    survival_targets_ = {{{"", WEALD_TYPE_FLOAT64, inputs.times.data(), row_count, nullptr, 0},
                          {"", WEALD_TYPE_FLOAT64, inputs.events.data(), row_count, nullptr, 0}}};
  }

  Handle<weald_dataset> create_dataset(weald_task task = WEALD_TASK_CLASSIFICATION) const {
    weald_dataset_parameters parameters{};
    parameters.task = task;
    parameters.targets = task == WEALD_TASK_REGRESSION ? &amounts_ : &labels_;
    parameters.target_count = 1;
    if (task == WEALD_TASK_SURVIVAL) {
      parameters.targets = survival_targets_.data();
      parameters.target_count = survival_targets_.size();
    }
    return create_handle(weald_dataset_free, [&](weald_dataset** dataset) {
      return weald_dataset_create_from_table(create_table().get(), &parameters, dataset, nullptr);
    });
  }

  Handle<weald_forest> train_forest(weald_task task,
                                    const std::map<std::string, std::string>& values = {}) const {
    const auto options = create_options(values);
    return create_handle(weald_forest_free, [&](weald_forest** forest) {
      return weald_forest_train(create_dataset(task).get(), options.get(), forest, nullptr);
    });
  }

  /// Sets `x` to a view of the result.
  Handle<weald_encoded_table> encode_table(const weald_forest* forest, weald_matrix& x) const {
    auto encoded_table = create_handle(weald_encoded_table_free, [&](weald_encoded_table** result) {
      return weald_forest_encode(forest, create_table().get(), 0, result, nullptr);
    });
    check_status(weald_encoded_table_get_matrix(encoded_table.get(), &x));
    return encoded_table;
  }

  Handle<weald_table> create_table() const {
    return create_handle(weald_table_free, weald_table_create, columns_.data(), columns_.size());
  }

 private:
  std::deque<std::vector<const char*>> categories_;
  std::vector<weald_column> columns_;
  weald_column labels_{};
  weald_column amounts_{};
  std::array<weald_column, 2> survival_targets_{};
};

}  // namespace weald::bench
