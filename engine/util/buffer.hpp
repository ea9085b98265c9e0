#pragma once

// An aligned, uninitialized heap array.

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "util/platform.hpp"

namespace weald {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// Cache-line aligned storage. It is uninitialized, so that the first touch of each page comes from
/// the thread that fills it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { ensure_capacity(size); }

  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// Grows to at least `size` elements. Growing discards the contents.
  void ensure_capacity(std::size_t size) {
    if (size > size_) [[unlikely]] {
      allocate(size);
    }
  }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::span<T> span() const { return {data(), size_}; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  /// Discards the contents of the pages that lie entirely within [begin, end).
  static void release_padding(void* begin, void* end) {
    constexpr std::size_t kMaxPageBytes = 64 << 10;
    auto bytes =
        static_cast<std::size_t>(static_cast<std::byte*>(end) - static_cast<std::byte*>(begin));
    if (std::align(kMaxPageBytes, kMaxPageBytes, begin, bytes) != nullptr)
      release_pages({static_cast<std::byte*>(begin), bytes / kMaxPageBytes * kMaxPageBytes});
  }

  void allocate(std::size_t size) {
    *this = {};
    const std::size_t bytes = size * sizeof(T);
    const std::size_t alignment = bytes >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
    // Aligned manually, since aligned operator new is several times slower for small blocks.
    std::size_t allocated_bytes = bytes + alignment;
    memory_.reset(::operator new(allocated_bytes));
    void* aligned_address = memory_.get();
    data_ = static_cast<T*>(std::align(alignment, bytes, aligned_address, allocated_bytes));
    size_ = size;
    if (bytes >= kHugePageBytes) {
      // The alignment padding may be resident, if the allocator has reused freed memory.
      release_padding(memory_.get(), data_);
      release_padding(data_ + size, static_cast<std::byte*>(aligned_address) + allocated_bytes);
      // Rows are accessed randomly, so most reads of small pages would miss the TLB.
      request_huge_pages({static_cast<std::byte*>(aligned_address), bytes});
    }
  }

  struct Deleter {
    void operator()(void* memory) const { ::operator delete(memory); }
  };

  std::unique_ptr<void, Deleter> memory_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weald
