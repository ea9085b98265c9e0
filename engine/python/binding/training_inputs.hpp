#pragma once

// Converts the training inputs from Python, and the out-of-bag results to Python.

#include <stop_token>

#include "python/binding/features.hpp"
#include "util/memory_budget.hpp"
#include "weald/anomaly.hpp"
#include "weald/train.hpp"

namespace weald::python {

/// A view of the TrainingInputs tuple of weald/_types.py. Construction needs the GIL;
/// prepare_dataset() does not.
class TrainingInputs {
 public:
  explicit TrainingInputs(nb::handle inputs);

  /// Builds the Dataset. If `model_schema` is not null, it is used instead of inferring the column
  /// types.
  Dataset prepare_dataset(int thread_count, const std::stop_token& stop_token,
                          const Schema* model_schema = nullptr, Bytes memory_limit = {}) const;
  /// The result views this object. Like prepare_dataset(), it does not need the GIL.
  AnomalyDataset view_anomaly_dataset(int thread_count, const std::stop_token& stop_token) const;
  /// Frees the copies of the targets, weights and groups. Call after prepare_dataset().
  void release_row_data();
  /// Subtracts `copy_bytes_`, the size of the Python-side copies, from this thread's memory
  /// budgets.
  MemoryReservation reserve_memory() const { return MemoryReservation(copy_bytes_); }
  /// Issues the diagnostics of prepare_dataset() as Python warnings.
  void report_diagnostics() const;

 private:
  DatasetOptions make_options(int thread_count, const std::stop_token& stop_token) const;

  FeatureInput features_;
  std::vector<FeatureHint> hints_;
  mutable Diagnostics diagnostics_;
  Targets targets_;
  std::vector<double> weights_;
  std::vector<std::int64_t> groups_;
  std::map<std::string, std::string> metadata_;
  double copy_bytes_;
};

/// Returns the out-of-bag result tuple of weald/_types.py, or None if `oob` is empty.
nb::object convert_oob_to_python(Task task, std::optional<OutOfBag> oob);

}  // namespace weald::python
