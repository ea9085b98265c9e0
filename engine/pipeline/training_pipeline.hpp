#pragma once

// Runs training according to a memory plan, with checkpointing and disk space checks.

#include "data/oob_mask.hpp"
#include "model/model.hpp"
#include "train/memory_plan.hpp"
#include "weald/train.hpp"

namespace weald {

/// Trains a forest according to `plan`. If `options.checkpoint` is set, loads the finished trees
/// from the checkpoint and appends the new trees to it. If `oob_mask` is not null, records each
/// tree's OOB rows in it.
Forest run_training_pipeline(const TrainingContext& context, const MemoryPlan& plan,
                             const std::stop_token& stop, const ProgressCallback& progress,
                             OobMask* oob_mask);

/// Throws FileError if the checkpoint, the spilled trees and the model file do not fit on disk. An
/// empty `output_path` means no model file. May train one tree to measure its size.
void check_disk_space(const TrainingContext& context, const MemoryPlan& plan,
                      const std::filesystem::path& output_path, const std::stop_token& stop);

/// Throws OptionError, whose message names `subject`, if `first` and `second` differ in an option
/// that affects the model.
void check_same_options(const Options& first, const Options& second, std::string_view subject);

}  // namespace weald
