#pragma once

// `weald train --task anomaly`.

#include "cli/commands/train_arguments.hpp"

namespace weald::cli {

/// Reads the data files, which have no target, and trains an anomaly forest on them.
Forest train_anomaly_forest(const TrainArguments& arguments);

}  // namespace weald::cli
