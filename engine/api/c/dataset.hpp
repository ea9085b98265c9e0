#pragma once

// The conversions of weald_dataset_parameters that other functions of the C API use.

#include "weald/anomaly.hpp"
#include "weald/weald.h"

namespace weald::c {

AnomalyDataset make_anomaly_dataset(FeatureView x, const weald_dataset_parameters& parameters);
AnomalyDataset make_anomaly_dataset(const Table& table, const weald_dataset_parameters& parameters,
                                    Diagnostics& diagnostics);

}  // namespace weald::c
