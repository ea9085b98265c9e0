#pragma once

// Converts a column of strings to class labels.

#include "schema/category_index.hpp"
#include "weald/diagnostics.hpp"
#include "weald/target.hpp"

namespace weald {

/// Returns the classes of a training column. The label type is boolean or numeric if every label
/// parses as that type.
WEALD_API Target infer_classes(const Column& labels);

/// Maps labels to the classes of a model's `output`, which must outlive this object.
class WEALD_API LabelEncoder {
 public:
  explicit LabelEncoder(const Output& output)
      : output_(output), class_index_(output.classes, true) {}

  /// Whether `text` is a missing token that matches no class.
  bool is_missing(std::string_view text, const MissingValues& missing_values) const {
    return class_index_.find(text, missing_values).index == CategoryIndex::kMissing;
  }

  /// Replaces each label that matches a class by that class's name, and keeps the other labels.
  Target encode(const Column& labels, Diagnostics& diagnostics) const;

 private:
  const Output& output_;
  CategoryIndex class_index_;
};

}  // namespace weald
