#include "data/log_rank_scores.hpp"

#include "data/time_axis.hpp"
#include "weald/error.hpp"

namespace weald {

void set_log_rank_scores(PreparedData& data) {
  const TimeAxis axis(data.times, data.events, data.weights);
  const std::vector<double> survival = axis.estimate_survival(data.weights);
  // No bag contains a row with zero weight, so its score of 0 is never read.
  std::vector<double> scores(data.row_count);
  std::size_t event_count = 0;
  for (std::size_t time_index = 0; time_index < axis.size(); ++time_index) {
    const double censored_score = survival[time_index] - 1;
    const double previous_survival = time_index == 0 ? 1 : survival[time_index - 1];
    for (const std::uint32_t row : axis.get_censored_rows(time_index)) scores[row] = censored_score;
    for (const std::uint32_t row : axis.get_event_rows(time_index))
      scores[row] = censored_score + previous_survival;
    event_count += axis.get_event_rows(time_index).size();
  }
  if (event_count == 0) {
    throw DataError(std::string("every row ") + (data.weights.empty() ? "" : "with weight ") +
                    "is censored; a survival forest needs at least 1 event");
  }
  data.targets = data.take_ownership(std::move(scores));
}

}  // namespace weald
