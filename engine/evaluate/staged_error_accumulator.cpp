#include "evaluate/staged_error_accumulator.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "predict/aggregation.hpp"
#include "weald/metrics.hpp"

namespace weald {

StagedErrorAccumulator::StagedErrorAccumulator(const Model& model,
                                               const EvaluationTargets& ground_truth,
                                               double value_range, std::size_t worker_count,
                                               const VoteBuffer* vote_buffer)
    : model_(model),
      ground_truth_(ground_truth),
      output_count_(model.schema.outputs.size()),
      class_count_(get_class_count(model.schema)),
      output_by_class_(map_classes_to_outputs(model.schema)),
      class_offsets_{0},
      value_range_(std::max(value_range, std::numeric_limits<double>::min())),
      max_weight_(ground_truth.weights.empty() ? 1 : std::ranges::max(ground_truth.weights)),
      vote_buffer_(vote_buffer),
      previous_header_(vote_buffer == nullptr ? VoteBuffer::Header{} : vote_buffer->read_header()),
      worker_states_(worker_count) {
  for (const Output& output : model.schema.outputs)
    class_offsets_.push_back(class_offsets_.back() +
                             static_cast<std::uint32_t>(output.classes.size()));
}

std::size_t StagedErrorAccumulator::get_row_size(const Schema& schema) {
  const std::size_t output_count = schema.outputs.size();
  return has_numeric_outputs(schema.task) ? output_count * sizeof(double) + sizeof(RowState)
                                          : get_class_count(schema) * sizeof(std::uint64_t) +
                                                output_count * sizeof(std::uint32_t);
}

/// Calls visit(array, stored_array) for each per-row array of the block's worker. `stored_array` is
/// the byte range of the same rows in `vote_buffer_`.
void StagedErrorAccumulator::for_each_row_array(const RowBlock& block, auto visit) {
  WorkerState& worker_state = worker_states_[block.worker_index];
  std::span<std::byte> remaining_bytes = vote_buffer_->get_rows();
  for (const std::span<std::byte> array :
       {std::as_writable_bytes(std::span(worker_state.votes)),
        std::as_writable_bytes(std::span(worker_state.argmax_classes)),
        std::as_writable_bytes(std::span(worker_state.sums)),
        std::as_writable_bytes(std::span(worker_state.states))}) {
    const std::size_t row_size = array.size() / block.row_count;
    visit(array, remaining_bytes.subspan(block.first_row * row_size, array.size()));
    remaining_bytes = remaining_bytes.subspan(ground_truth_.row_count * row_size);
  }
}

void StagedErrorAccumulator::start_block(const RowBlock& block) {
  WorkerState& worker_state = worker_states_[block.worker_index];
  worker_state.deltas.resize(model_.trees.size());
  if (class_count_ == 0) {
    worker_state.sums.assign(block.row_count * output_count_, 0);
    worker_state.states.assign(block.row_count, {});
  } else {
    worker_state.votes.assign(block.row_count * class_count_, 0);
    worker_state.argmax_classes.assign(block.row_count * output_count_, kNoClass);
  }
  if (previous_header_.tree_count == 0) return;
  for_each_row_array(
      block, [](auto array, auto stored_array) { std::ranges::copy(stored_array, array.begin()); });
}

void StagedErrorAccumulator::add_tree(const RowBlock& block, std::size_t tree_index,
                                      std::span<const LeafAssignment> assignments) {
  if (tree_index == 0) start_block(block);
  class_count_ == 0 ? add_values(block, tree_index, assignments)
                    : add_votes(block, tree_index, assignments);
  if (vote_buffer_ == nullptr || tree_index + 1 < model_.trees.size()) return;
  for_each_row_array(
      block, [](auto array, auto stored_array) { std::ranges::copy(array, stored_array.begin()); });
}

void StagedErrorAccumulator::add_values(const RowBlock& block, std::size_t tree_index,
                                        std::span<const LeafAssignment> assignments) {
  WorkerState& worker_state = worker_states_[block.worker_index];
  const double* const values = model_.trees[tree_index].values.data();
  const double* const actual = &ground_truth_.values[block.first_row * output_count_];
  const double inverse_range = 1 / value_range_;
  const double inverse_output_count = 1 / static_cast<double>(output_count_);
  LossDelta delta = worker_state.deltas[tree_index];
  for (const LeafAssignment& assignment : assignments) {
    RowState& state = worker_state.states[assignment.row];
    const auto tree_count = static_cast<double>(++state.tree_count);
    double squared_error = 0;
    for (std::size_t output_index = 0; output_index < output_count_; ++output_index) {
      const std::size_t index = assignment.row * output_count_ + output_index;
      worker_state.sums[index] += values[assignment.payload + output_index];
      const double error = (worker_state.sums[index] / tree_count - actual[index]) * inverse_range;
      squared_error += error * error;
    }
    const double weight = get_fixed_point_weight(block.first_row + assignment.row);
    const auto loss =
        static_cast<std::int64_t>(weight * std::min(squared_error * inverse_output_count, 1.0));
    delta.loss += loss - std::exchange(state.loss, loss);
    delta.weight += state.tree_count == 1 ? static_cast<std::int64_t>(weight) : 0;
  }
  worker_state.deltas[tree_index] = delta;
}

void StagedErrorAccumulator::add_votes(const RowBlock& block, std::size_t tree_index,
                                       std::span<const LeafAssignment> assignments) {
  const Tree& tree = model_.trees[tree_index];
  const std::size_t total_class_count = class_count_;
  std::uint64_t* const votes = worker_states_[block.worker_index].votes.data();
  const std::uint32_t* const argmax_classes =
      worker_states_[block.worker_index].argmax_classes.data();
  for (const LeafAssignment *next = assignments.data(), *end = next + assignments.size();
       next < end; ++next) {
    // Fast path: a pure leaf that votes for the current argmax cannot change it. Only single-output
    // models have pure-leaf payloads. This loop has no calls, so its variables stay in registers.
    while (next->payload < total_class_count && next->payload == argmax_classes[next->row]) {
      votes[next->row * total_class_count + next->payload] += Vote::kFixedPointOne;
      if (++next == end) return;
    }
    add_leaf(tree, next->payload, {votes + next->row * total_class_count, total_class_count});
    for_each_vote(tree, next->payload, total_class_count,
                  [&](std::uint32_t class_index, std::uint64_t) {
                    update_argmax(block, tree_index, next->row, class_index);
                  });
  }
}

/// Call after `class_index` has gained votes. If it is now the most probable class of its output,
/// updates the row's argmax and the loss delta of tree `tree_index`.
inline void StagedErrorAccumulator::update_argmax(const RowBlock& block, std::size_t tree_index,
                                                  std::size_t row, std::uint32_t class_index) {
  WorkerState& worker_state = worker_states_[block.worker_index];
  const std::size_t output_index = output_by_class_[class_index];
  std::uint32_t& argmax_class = worker_state.argmax_classes[row * output_count_ + output_index];
  if (argmax_class != kNoClass) {
    const std::uint64_t* const votes = &worker_state.votes[row * class_count_];
    const auto margin = static_cast<std::int64_t>(votes[argmax_class] - votes[class_index]);
    // Each leaf's vote has a rounding error of up to half a unit. Ties go to the lower class id.
    const auto tolerance = static_cast<std::int64_t>(previous_header_.tree_count + tree_index + 1);
    if (margin > (class_index < argmax_class ? tolerance : -tolerance - 1)) return;
  }
  const auto weight = static_cast<std::int64_t>(get_fixed_point_weight(block.first_row + row));
  const auto get_loss = [&](std::uint32_t predicted_class) {
    const std::uint32_t actual_class =
        ground_truth_.classes[(block.first_row + row) * output_count_ + output_index];
    return predicted_class - class_offsets_[output_index] == actual_class ? 0 : weight;
  };
  LossDelta& delta = worker_state.deltas[tree_index];
  delta.loss += get_loss(class_index) - (argmax_class == kNoClass ? 0 : get_loss(argmax_class));
  delta.weight += argmax_class == kNoClass ? weight : 0;
  argmax_class = class_index;
}

void StagedErrorAccumulator::predict_block(const RowBlock& block,
                                           const PredictionSink& sink) const {
  const WorkerState& worker_state = worker_states_[block.worker_index];
  std::vector<double> prediction(get_prediction_width(model_.schema));
  for (std::size_t row = 0; row < block.row_count; ++row) {
    if (class_count_ == 0) {
      if (worker_state.states[row].tree_count == 0) continue;
      convert_sums_to_means(&worker_state.sums[row * output_count_], output_count_,
                            worker_state.states[row].tree_count, prediction.data());
    } else {
      if (worker_state.argmax_classes[row * output_count_] == kNoClass) continue;
      const std::uint64_t* const votes = &worker_state.votes[row * class_count_];
      const std::uint64_t tree_count =
          std::accumulate(votes, votes + class_offsets_[1], Vote::kFixedPointOne / 2) /
          Vote::kFixedPointOne;
      convert_votes_to_probabilities(model_.schema, votes, tree_count, prediction.data());
    }
    sink(block.first_row + row, prediction.data());
  }
}

/// Appends the error after each tree of the model to `errors`, and returns the loss totals after
/// the last tree.
LossTotals StagedErrorAccumulator::extend_curve(std::vector<double>& errors) const {
  const double scale = class_count_ == 0 ? value_range_ * value_range_ : 1;
  LossTotals total = previous_header_.totals;
  for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
    for (const WorkerState& worker_state : worker_states_) {
      if (worker_state.deltas.empty()) continue;
      total.loss += worker_state.deltas[tree_index].loss;
      total.weight += worker_state.deltas[tree_index].weight;
    }
    errors.push_back(total.weight == 0 ? Metrics::none
                                       : static_cast<double>(total.loss) /
                                             static_cast<double>(total.weight) * scale);
  }
  return total;
}

std::vector<double> StagedErrorAccumulator::compute_error_curve() const {
  std::vector<double> errors;
  if (vote_buffer_ != nullptr) errors = vote_buffer_->read_curve(previous_header_.tree_count);
  extend_curve(errors);
  return errors;
}

void StagedErrorAccumulator::commit_buffer() const {
  std::vector<double> errors = vote_buffer_->read_curve(previous_header_.tree_count);
  const LossTotals totals = extend_curve(errors);
  vote_buffer_->write_prefix(
      {.totals = totals, .tree_count = errors.size(), .fingerprint = model_.fingerprint}, errors);
}

}  // namespace weald
