#pragma once

// Feature subsampling per tree and per split.

#include <cstdint>
#include <span>
#include <vector>

#include "util/random.hpp"
#include "weald/schema.hpp"

namespace weald {

class FeatureSampler {
 public:
  /// Samples features without replacement by a partial Fisher-Yates shuffle. The destructor undoes
  /// the shuffle, so that a node's sample depends only on its own random stream. Each
  /// FeatureSampler allows only one Sequence at a time.
  class Sequence {
   public:
    Sequence(FeatureSampler& sampler, Random random)
        : features_(sampler.available_features_.data()),
          samples_(sampler.samples_.data()),
          available_count_(sampler.available_features_.size()),
          state_(random.next()) {}
    Sequence(const Sequence&) = delete;
    Sequence& operator=(const Sequence&) = delete;
    ~Sequence() {
      for (; sampled_count_ > 0; --sampled_count_)
        features_[samples_[sampled_count_ - 1].index] = samples_[sampled_count_ - 1].feature;
    }

    std::size_t get_sampled_count() const { return sampled_count_; }
    bool is_exhausted() const { return sampled_count_ == available_count_; }

    std::uint32_t sample_next() {
      // The high bits of Knuth's 64-bit linear congruential generator.
      state_ = state_ * 6364136223846793005 + 1442695040888963407;
      const auto index = static_cast<std::uint32_t>(
          sampled_count_ + ((state_ >> 32) * (available_count_ - sampled_count_) >> 32));
      const std::uint32_t feature = features_[index];
      features_[index] = features_[sampled_count_];
      samples_[sampled_count_++] = {index, feature};
      return feature;
    }

    struct Sample {
      std::uint32_t index;
      std::uint32_t feature;
    };

   private:
    std::uint32_t* features_;
    Sample* samples_;
    std::size_t available_count_;
    std::size_t sampled_count_ = 0;
    std::uint64_t state_;
  };

  /// Ignored features are never sampled, so the samples equal those of a dataset without these
  /// features.
  explicit FeatureSampler(std::span<const Feature> features) {
    for (std::uint32_t index = 0; index < features.size(); ++index) {
      if (features[index].encoding != Encoding::ignored) active_features_.push_back(index);
    }
    available_features_ = active_features_;
    samples_.resize(active_features_.size());
  }

  /// Restricts sampling to a random subset of `count` features.
  void start_tree(std::uint32_t count, Random random) {
    if (count == active_features_.size()) return;
    available_features_ = active_features_;
    for (std::uint32_t i = 0; i < count; ++i) {
      const auto remaining_count = static_cast<std::uint32_t>(active_features_.size() - i);
      std::swap(available_features_[i],
                available_features_[i + random.uniform_int(remaining_count)]);
    }
    available_features_.resize(count);
  }

  std::span<const std::uint32_t> get_available_features() const { return available_features_; }

 private:
  std::vector<std::uint32_t> active_features_;
  std::vector<std::uint32_t> available_features_;
  std::vector<Sequence::Sample> samples_;
};

}  // namespace weald
