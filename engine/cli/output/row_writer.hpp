#pragma once

// The interface between the commands that produce one output row per input row, and the formats.

#include <functional>
#include <memory>
#include <span>

#include "cli/arguments.hpp"
#include "tables/input_table.hpp"

namespace weald::cli {

struct OutputColumn {
  std::string name;
  /// If not null, the column's values are class ids of this output, and are written as labels.
  const Output* classes = nullptr;
};

/// The columns of the output: copies of input columns, followed by computed ones.
struct OutputLayout {
  tables::ColumnIndices passthrough_indices;
  std::vector<OutputColumn> computed_columns;
};

/// Sets `fields` to the value of each computed column in `row`. Thread-safe.
using RowGetter = std::function<void(std::size_t row, std::span<double> fields)>;

class RowWriter {
 public:
  virtual ~RowWriter() = default;

  /// Reads the passthrough columns of the table's current batch.
  virtual void start_batch() = 0;
  /// Writes `row_count` rows, which start at `first_row` of the batch. `get_row` takes an index
  /// relative to `first_row`. It is called at least once for each batch, even an empty one.
  virtual void write_rows(std::size_t first_row, std::size_t row_count,
                          const RowGetter& get_row) = 0;
  virtual void commit() = 0;
};

/// The arguments of these functions must outlive the writer. CSV includes TSV and gzip.
std::unique_ptr<RowWriter> create_csv_writer(const RowOutputArguments& output,
                                             const tables::InputTable& table,
                                             const OutputLayout& layout);
std::unique_ptr<RowWriter> create_parquet_writer(const RowOutputArguments& output,
                                                 const tables::InputTable& table,
                                                 const OutputLayout& layout);

}  // namespace weald::cli
