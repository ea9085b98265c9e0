#include "evaluate/evaluation_targets.hpp"

#include <algorithm>
#include <limits>

#include "data/validation.hpp"
#include "evaluate/metrics_accumulator.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

EvaluationTargets allocate_evaluation_targets(const Schema& schema, std::size_t row_count,
                                              std::span<const double> weights) {
  EvaluationTargets ground_truth{.row_count = row_count, .weights = weights};
  const std::size_t element_count = row_count * schema.outputs.size();
  has_numeric_outputs(schema.task) ? ground_truth.values.resize(element_count)
                                   : ground_truth.classes.resize(element_count);
  return ground_truth;
}

const char* get_target_class_name(Task task) {
  return task == Task::survival ? "SurvivalTimes" : task == Task::regression ? "Values" : "Classes";
}

void check_targets_match_schema(const Schema& schema, std::size_t row_count,
                                const Targets& targets) {
  if (targets.size() != schema.outputs.size()) {
    throw DataError("the target count is " + format_number(targets.size()) + ", expected " +
                    format_number(schema.outputs.size()) + " (one per model output)");
  }
  for (const Target& target : targets) {
    if (target.task() != schema.task) {
      throw DataError(std::string("targets must be ") + get_target_class_name(schema.task) +
                      " for a " + std::string(get_task_name(schema.task)) + " forest, got " +
                      get_target_class_name(target.task()));
    }
    check_length("the target", target.rows(), row_count);
  }
}

}  // namespace

double EvaluationTargets::get_value_range(std::span<const Tree> trees) const {
  if (values.empty()) return 0;
  double min_value = std::numeric_limits<double>::max();
  double max_value = -min_value;
  const std::size_t output_count = values.size() / row_count;
  for (std::size_t row = 0; row < row_count; ++row) {
    for (std::size_t output_index = 0; output_index < output_count && get_weight(row) > 0;
         ++output_index) {
      min_value = std::min(min_value, values[row * output_count + output_index]);
      max_value = std::max(max_value, values[row * output_count + output_index]);
    }
  }
  for (const Tree& tree : trees) {
    const auto leaf_range = std::ranges::minmax(tree.values);
    min_value = std::min(min_value, leaf_range.min);
    max_value = std::max(max_value, leaf_range.max);
  }
  return max_value - min_value;
}

EvaluationTargets make_evaluation_targets(const PreparedData& data) {
  if (data.schema.task == Task::survival) {
    return {.row_count = data.row_count,
            .values{data.times.begin(), data.times.end()},
            .weights = data.weights,
            .events{data.events.begin(), data.events.end()}};
  }
  EvaluationTargets ground_truth =
      allocate_evaluation_targets(data.schema, data.row_count, data.weights);
  const std::size_t output_count = data.get_output_count();
  std::uint32_t class_offset = 0;
  for (std::size_t output_index = 0; output_index < output_count; ++output_index) {
    for (std::size_t row = 0; row < data.row_count; ++row) {
      const std::size_t index = data.original_row_indices[row] * output_count + output_index;
      if (has_numeric_outputs(data.schema.task)) {
        ground_truth.values[index] = data.targets[row * output_count + output_index];
      } else {
        ground_truth.classes[index] = data.labels[row * output_count + output_index] - class_offset;
      }
    }
    class_offset += static_cast<std::uint32_t>(data.schema.outputs[output_index].classes.size());
  }
  return ground_truth;
}

EvaluationTargets make_evaluation_targets(const Schema& schema, std::size_t row_count,
                                          const Targets& targets, std::span<const double> weights) {
  check_targets_match_schema(schema, row_count, targets);
  check_each_weight(weights, row_count);
  EvaluationTargets ground_truth = allocate_evaluation_targets(schema, row_count, weights);
  for (std::size_t output_index = 0; output_index < targets.size(); ++output_index) {
    const Target& target = targets[output_index];
    ground_truth.events = target.events();
    std::vector<std::uint32_t> model_class_ids;
    for (const std::string& label : target.output().classes) {
      model_class_ids.push_back(
          schema.outputs[output_index].class_id(label).value_or(kUnknownClass));
    }
    for (std::size_t row = 0; row < row_count; ++row) {
      if (has_numeric_outputs(schema.task)) {
        ground_truth.values[row * targets.size() + output_index] = target.values()[row];
      } else {
        ground_truth.classes[row * targets.size() + output_index] =
            model_class_ids[target.class_ids()[row]];
      }
    }
  }
  return ground_truth;
}

}  // namespace weald
