#pragma once

// The keys of a block of rows.

#include <cstdint>

#include "kernels/kernels.hpp"
#include "model/model.hpp"
#include "predict/keys.hpp"
#include "util/buffer.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// Throws DataError if `x` contains an infinity. `first_row` is the index of the first row of `x`
/// in the caller's input.
void check_no_infinity(const Schema& schema, MatrixView x, std::size_t first_row);

/// A block of rows encoded as one key per slot, so that evaluating a split is one integer
/// comparison. Rows are stored in strips; see kStripRows.
///
/// A missing value is encoded as the minimum key. If the block has missing values, each row is
/// stored a second time with the maximum key for them, at the slots that include the missing-right
/// flag.
class RowKeys {
 public:
  /// The offset from a row's slot 0 to a word in which a traversal may store the row's node index.
  static constexpr std::ptrdiff_t kNodeIndexOffset = -std::ptrdiff_t{kStripRows};

  explicit RowKeys(const Model& model);

  void load_rows(MatrixView x, std::size_t first_row);

  /// Whether any block so far had a missing value.
  bool has_missing_values() const { return has_missing_values_; }
  const std::uint32_t* data() const { return keys_.data() - kNodeIndexOffset; }
  /// Returns the address of the key of `row` for slot 0.
  std::uint32_t* get_row_keys(std::uint32_t row) { return &get_key(row, 0); }
  /// The number of words per row, including the node index.
  std::uint32_t get_slot_count() const { return slot_count_; }
  /// Returns the offset of the key of `row` for slot 0. Consecutive slots are kStripRows apart.
  static std::uint32_t get_key_offset(std::uint32_t row, std::uint32_t slot_count) {
    return (row - row % kStripRows) * slot_count + row % kStripRows;
  }
  /// Returns the mask that extracts the slot from a node's link.
  std::uint32_t get_slot_mask() const {
    return has_missing_values_ ? 2 * missing_right_flag_ - 1 : missing_right_flag_ - 1;
  }
  /// FeatureLayout::numeric_masks, or null if all keys are numeric.
  const std::uint32_t* get_numeric_masks() const {
    return layout_.numeric_masks.empty() ? nullptr : layout_.numeric_masks.data();
  }

 private:
  std::uint32_t& get_key(std::size_t row, std::size_t slot) {
    return keys_[get_key_offset(row, slot_count_) + slot * kStripRows - kNodeIndexOffset];
  }
  void set_keys(std::size_t row, std::size_t column, KeyPair keys) {
    get_key(row, column + 1) = keys.missing_left;
    if (has_missing_values_) get_key(row, missing_right_flag_ + column + 1) = keys.missing_right;
  }
  template <Real T>
  bool load_numeric_values(const T* values, MatrixView x);
  bool load_categories(MatrixView x);

  const Schema& schema_;
  const FeatureLayout& layout_;
  std::uint32_t missing_right_flag_;
  bool has_missing_values_ = false;
  std::uint32_t slot_count_;
  Buffer<std::uint32_t> keys_;
};

}  // namespace weald
