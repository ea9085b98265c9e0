#include "train/split/random_splitter.hpp"

#include <array>
#include <bit>

namespace weald {
namespace {

/// Finds the pivots of numeric candidates whose distinct values have the type `Value`.
template <class Value>
class PivotFinder {  // NOLINT(*-member-init)
 public:
  /// Sets `random_threshold` to `fraction` of the way from the node's minimum to its maximum value.
  void add_candidate(Candidate& candidate, std::span<const Value> values, double fraction) {
    const Code min_code = candidate.get_min_code(candidate.min_code);
    const Code max_code =
        std::min(candidate.get_max_code(candidate.max_code), static_cast<Code>(values.size() - 1));
    candidate.random_threshold = values[min_code] * (1 - fraction) + values[max_code] * fraction;
    // The last search code always goes right.
    const Code last_code =
        candidate.get_min_code(std::max(candidate.max_code - 1, candidate.min_code));
    searches_[search_count_] = {values.data(), candidate.random_threshold, min_code, last_code,
                                &candidate};
    search_count_ += static_cast<std::size_t>(last_code > min_code);
    distance_bits_ |= last_code - min_code;
  }

  /// The binary searches are interleaved and branchless, so that their cache misses overlap.
  void find_pivots() {
    const auto searches = std::span(searches_).first(search_count_);
    for (auto step = static_cast<Code>(std::bit_floor(distance_bits_)); step > 0; step >>= 1) {
      for (BinarySearch& search : searches) {
        const Code distance = std::min(step, search.last_code - search.code);
        search.code += distance & -static_cast<Code>(search.threshold >=
                                                     search.values[search.code + distance]);
      }
    }
    for (const BinarySearch& search : searches) {
      Candidate& candidate = *search.candidate;
      candidate.pivot = std::max(candidate.min_code,
                                 ((search.code - candidate.origin - 1) >> candidate.shift) + 1);
    }
  }

 private:
  /// Raises `code` to the largest code up to `last_code` whose value is at most `threshold`.
  struct BinarySearch {
    const Value* values;
    double threshold;
    Code code;
    Code last_code;
    Candidate* candidate;
  };

  std::array<BinarySearch, kMaxThresholdRequests> searches_;
  std::size_t search_count_ = 0;
  std::uint32_t distance_bits_ = 0;  ///< The bitwise OR of all `last_code` - `code`.
};

}  // namespace

void sample_random_thresholds(const PreparedData& data, const CodeReader& reader,
                              std::span<const ThresholdRequest> requests) {
  PivotFinder<float> float_finder;
  PivotFinder<double> double_finder;
  for (const auto& [candidate, node_random] : requests) {
    // FeatureSampler uses value 0 of the node's stream.
    Random random =
        node_random.skip_values(1 + reader.get_column_info(candidate->feature).active_index);
    const EncodedColumn& column = data.columns[candidate->feature];
    candidate->pivot = candidate->min_code;
    if (candidate->is_categorical) {
      candidate->pivot +=
          static_cast<Code>(random.uniform_int(candidate->max_code - candidate->min_code));
    } else if (column.has_double_values()) {
      double_finder.add_candidate(*candidate, column.double_values, random.uniform());
    } else {
      float_finder.add_candidate(*candidate, column.float_values, random.uniform());
    }
  }
  float_finder.find_pivots();
  double_finder.find_pivots();
}

}  // namespace weald
