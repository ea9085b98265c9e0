#pragma once

// The deterministic pseudorandom number generator.

#include <cstdint>

namespace weald {

/// A SplitMix64 stream. Streams are derived from a seed, a tree index and the path to a node, never
/// from execution order, so results do not depend on thread scheduling.
class Random {
 public:
  Random() = default;

  /// Labels of the substreams of one tree.
  enum Purpose : std::uint64_t { kBag, kFeatures, kRoot, kShuffle };

  static Random for_tree(std::uint64_t seed, std::uint32_t tree_index, Purpose purpose) {
    return Random(mix_bits(seed + kGoldenGamma)).derive_stream(tree_index).derive_stream(purpose);
  }

  /// Returns an independent stream, determined by `label` and the current state.
  Random derive_stream(std::uint64_t label) const {
    return Random(mix_bits(state_ ^ mix_bits(~label)));
  }

  /// Returns this stream without its next `count` values, in constant time.
  Random skip_values(std::uint64_t count) const { return Random(state_ + count * kGoldenGamma); }

  std::uint64_t next() { return mix_bits(state_ += kGoldenGamma); }

  /// A uniform integer in [0, bound), and 64 fraction bits that are almost independent of it.
  struct IntegerWithFraction {
    std::uint32_t integer;
    std::uint64_t fraction;
  };
  IntegerWithFraction uniform_int_with_fraction(std::uint32_t bound) {
    __extension__ using Uint128 = unsigned __int128;
    const Uint128 product = static_cast<Uint128>(next()) * bound;
    return {static_cast<std::uint32_t>(product >> 64), static_cast<std::uint64_t>(product)};
  }

  std::uint32_t uniform_int(std::uint32_t bound) {
    return uniform_int_with_fraction(bound).integer;
  }

  /// Returns a uniform value in [0, 1).
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(next() >> 11)) * 0x1p-53;
  }

 private:
  static constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

  explicit Random(std::uint64_t state) : state_(state) {}

  static constexpr std::uint64_t mix_bits(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_ = 0;
};

}  // namespace weald
