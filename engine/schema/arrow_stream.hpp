#pragma once

// Reads the Arrow C stream interface.

#include <list>
#include <memory>

#include "schema/arrow_column.hpp"

namespace weald {

/// All batches of a stream. The caller still releases the stream itself.
class WEALD_API ArrowBatches {
 public:
  explicit ArrowBatches(ArrowArrayStream& stream);

  std::size_t count_rows() const;

  /// Imports a stream of record batches. Throws DataError for any other stream.
  Table import_table(DictionaryScope scope, int thread_count) const;

  /// Imports a stream that contains the chunks of one column.
  Column import_column(std::string name, DictionaryScope scope) const;
  /// Like import_column(), but only for the rows at `row_indices`, which must be in range.
  Column import_rows(std::string name, std::span<const std::int32_t> row_indices) const;

 private:
  ArrowOwner<ArrowSchema> schema_;
  std::shared_ptr<std::list<ArrowOwner<ArrowArray>>> batches_;
};

}  // namespace weald
