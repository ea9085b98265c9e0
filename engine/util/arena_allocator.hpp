#pragma once

// A bump allocator for arrays that are all freed together.

#include <cstddef>
#include <span>
#include <vector>

#include "util/buffer.hpp"

namespace weald {

/// Allocations live as long as the allocator. Short columns share a chunk, since heap allocation
/// would otherwise dominate on data with many columns. Each worker has its own instance, aligned to
/// a cache line to avoid false sharing.
class alignas(64) ArenaAllocator {
 public:
  /// After allocating kHugeChunkThresholdBytes, an instance may use huge pages, the last of which
  /// may be mostly unused.
  static constexpr std::size_t kHugeChunkThresholdBytes = 2 * kHugePageBytes;

  template <class T>
  std::span<T> allocate(std::size_t count) {
    const std::size_t word_count = (count * sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
    if (word_count > free_words_.size())
      free_words_ = chunks_.emplace_back(choose_chunk_word_count(word_count)).span();
    allocated_word_count_ += word_count;
    return {static_cast<T*>(static_cast<void*>(
                std::exchange(free_words_, free_words_.subspan(word_count)).data())),
            count};
  }

 private:
  using Word = double;
  static constexpr std::size_t kChunkWordCount = 8192;
  static constexpr std::size_t kHugePageWordCount = kHugePageBytes / sizeof(Word);

  std::size_t choose_chunk_word_count(std::size_t word_count) const {
    if (word_count >= kHugePageWordCount) return word_count;
    // A few large arrays would leave too much of a chunk unused.
    constexpr std::size_t kMinArrayCount = 16;
    if (allocated_word_count_ * sizeof(Word) < kHugeChunkThresholdBytes ||
        allocated_word_count_ < kMinArrayCount * word_count)
      return word_count > kChunkWordCount / 8 ? word_count : kChunkWordCount;
    // Huge pages fault in several times faster. The extra `word_count` lets arrays of `word_count`
    // words fill the huge pages entirely: the unused remainder is in small pages, which are never
    // touched.
    return (1 + 4 * word_count / kHugePageWordCount) * kHugePageWordCount + word_count;
  }

  std::vector<Buffer<Word>> chunks_;
  std::span<Word> free_words_;
  std::size_t allocated_word_count_ = 0;
};

}  // namespace weald
