#pragma once

// The columns that `weald predict` writes for an anomaly forest.

#include "cli/output/row_output.hpp"
#include "weald/anomaly.hpp"

namespace weald::cli {

/// The columns `score`, and `outlier`, which is 1 if the score exceeds the threshold, or else 0.
inline ColumnGroup make_anomaly_columns(const Forest& forest, int thread_count) {
  static const Output kOutlierFlag{"outlier", {"0", "1"}, LabelType::integer};
  return {.columns = {{"score"}, {kOutlierFlag.name, &kOutlierFlag}},
          .values_per_row = 1,
          .compute = [=](MatrixView x,
                         std::span<double> scores) { forest.predict(x, scores, thread_count); },
          .convert =
              [threshold = get_anomaly_threshold(forest)](std::span<const double> score,
                                                          std::span<double> fields) {
                fields[0] = score.front();
                fields[1] = score.front() > threshold ? 1 : 0;
              }};
}

}  // namespace weald::cli
