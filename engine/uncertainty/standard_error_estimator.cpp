#include "uncertainty/standard_error_estimator.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "predict/predictor.hpp"
#include "uncertainty/tree_deviations.hpp"
#include "util/memory_budget.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// The sum of the relative standard errors, in fixed point so that it does not depend on order.
struct RelativeErrorSum {
  static constexpr double kScale = 0x1p20;

  std::uint64_t sum = 0;
  std::uint64_t count = 0;
};

/// One worker's state. It collects the leaves of a block of rows, and evaluates the jackknife for
/// kPanelColumns predicted values at a time.
class StandardErrorWorker {
 public:
  StandardErrorWorker(const Model& model, const JackknifeForm& form,
                      const VariancePosterior& posterior, const ThreadArena& arena)
      : model_(model),
        form_(form),
        posterior_(posterior),
        arena_(arena),
        deviations_(model),
        panel_(form.get_panel_row_count() * kPanelColumns) {
    for (const Output& output : model.schema.outputs) {
      for (std::size_t id = 0; id < std::max<std::size_t>(output.classes.size(), 1); ++id)
        is_complement_.push_back(output.classes.size() == 2 && id == 1);
    }
  }

  void add_leaves(const RowBlock& block, std::size_t tree_index,
                  std::span<const LeafAssignment> assignments) {
    payloads_.ensure_capacity(model_.trees.size() * block.row_count);
    for (const LeafAssignment& assignment : assignments)
      payloads_[tree_index * block.row_count + assignment.row] = assignment.payload;
  }

  /// Writes the results of a block whose leaves have all been added.
  void finish_block(std::size_t row_count, double* standard_errors) {
    const std::size_t width = is_complement_.size();
    const std::size_t max_batch_row_count = TreeDeviations::get_max_row_count(model_);
    for (std::size_t first_row = 0; first_row < row_count; first_row += max_batch_row_count) {
      const std::size_t batch_row_count = std::min(max_batch_row_count, row_count - first_row);
      deviations_.compute(&payloads_[first_row], row_count, batch_row_count);
      for (std::size_t column = 0; column < batch_row_count * width; ++column) {
        double& result = standard_errors[first_row * width + column];
        result = deviations_.get_standard_deviation(column);
        if (result > 0 && !is_complement_[column % width]) add_to_panel(column, result);
      }
    }
    evaluate_panel();
    if (has_numeric_outputs(model_.schema.task)) return;
    for (std::size_t index = 0; index < row_count * width; ++index) {
      // No variable in [0, 1] has a standard deviation above 1/2.
      standard_errors[index] = is_complement_[index % width]
                                   ? standard_errors[index - 1]
                                   : std::min(standard_errors[index], 0.5);
    }
  }

  const RelativeErrorSum& get_relative_errors() const { return relative_errors_; }

 private:
  /// `result` holds the standard deviation between the trees, until evaluate_panel() scales it.
  void add_to_panel(std::size_t column, double& result) {
    const double scale = 1 / result;
    for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
      panel_[tree_index * kPanelColumns + pending_results_.size()] =
          static_cast<float>(deviations_.get_row(tree_index)[column] * scale);
    }
    pending_results_.push_back(&result);
    if (pending_results_.size() == kPanelColumns) evaluate_panel();
  }

  void evaluate_panel() {
    if (pending_results_.empty()) return;
    arena_.throw_if_stopped();
    const auto estimates = form_.evaluate_panel(panel_);
    for (std::size_t column = 0; column < pending_results_.size(); ++column) {
      const double ratio = posterior_.compute_relative_standard_error(estimates[column]);
      *pending_results_[column] *= ratio;
      relative_errors_.sum += static_cast<std::uint64_t>(ratio * RelativeErrorSum::kScale);
      ++relative_errors_.count;
    }
    pending_results_.clear();
  }

  const Model& model_;
  const JackknifeForm& form_;
  const VariancePosterior& posterior_;
  const ThreadArena& arena_;
  /// For each value of a row: true for the second of two classes, whose result is the first's.
  std::vector<bool> is_complement_;
  Buffer<std::uint32_t> payloads_;  ///< Shape (tree count, block row count).
  TreeDeviations deviations_;
  std::vector<float> panel_;
  std::vector<double*> pending_results_;  ///< One for each filled column of `panel_`.
  RelativeErrorSum relative_errors_;
};

[[noreturn]] void throw_equal_bags() {
  throw OptionError(
      "standard errors need bags that differ, but every tree was trained on the same rows; enable "
      "bootstrap or lower max_samples, with at least 2 rows or groups");
}

}  // namespace

void check_standard_error_support(const Model& model) {
  require_labeled_bags(model, "compute standard errors");
  if (model.schema.task == Task::survival || model.schema.task == Task::anomaly) {
    throw OptionError("standard errors are for classification and regression, but the task is " +
                      std::string(get_task_name(model.schema.task)));
  }
  if (!model.options.bootstrap && model.options.max_samples == Amount::all()) throw_equal_bags();
  if (model.trees.size() < 2)
    throw OptionError("standard errors need at least 2 trees, but the forest has 1");
}

StandardErrorEstimator StandardErrorEstimator::create(const Model& model, const PreparedData& data,
                                                      const Options& options,
                                                      const ThreadArena& arena) {
  const BagScores scores(model, data, options);
  const MemoryBudget budget(0);
  const double form_bytes = JackknifeForm::estimate_bytes(scores);
  budget.require("computing standard errors", form_bytes);
  // Scores that do not fit in a quarter of the free memory take several passes over the bags.
  const auto score_bytes =
      static_cast<double>(sizeof(float) * scores.get_tree_count() * scores.get_unit_count());
  JackknifeForm form(scores,
                     budget.fits(form_bytes + 4 * score_bytes)
                         ? 2 * score_bytes
                         : (budget.get_free_bytes() - form_bytes) / 4,
                     arena);
  if (!(form.get_moments().squared_variance_sum > 0)) throw_equal_bags();
  VariancePosterior posterior(form.get_moments(), scores.get_variance_factor(), model.trees.size());
  return {std::move(form), std::move(posterior)};
}

MonteCarloNoise StandardErrorEstimator::predict(const Model& model, FeatureView x,
                                                double* standard_errors,
                                                const ThreadArena& arena) const {
  constexpr std::size_t kMaxPayloadCount = 1 << 20;
  const std::size_t tree_count = model.trees.size();
  const std::size_t width = get_prediction_width(model.schema);
  MemoryBudget(0).require("computing standard errors", static_cast<double>(arena.size()) *
                                                           TreeDeviations::estimate_bytes(model));
  std::vector<std::optional<StandardErrorWorker>> workers(arena.size());
  visit_trees(
      model, x, arena,
      [&](const RowBlock& block, std::size_t tree_index, auto assignments) {
        auto& optional_worker = workers[block.worker_index];
        StandardErrorWorker& worker =
            optional_worker ? *optional_worker
                            : optional_worker.emplace(model, form_, posterior_, arena);
        worker.add_leaves(block, tree_index, assignments);
        if (tree_index + 1 == tree_count)
          worker.finish_block(block.row_count, standard_errors + block.first_row * width);
      },
      std::max(kMaxPayloadCount / tree_count, kPanelColumns));
  RelativeErrorSum total;
  for (const auto& worker : workers) {
    if (!worker) continue;
    total.sum += worker->get_relative_errors().sum;
    total.count += worker->get_relative_errors().count;
  }
  if (total.count == 0) return {tree_count};
  return posterior_.estimate_noise(static_cast<double>(total.sum) / RelativeErrorSum::kScale /
                                   static_cast<double>(total.count));
}

}  // namespace weald
