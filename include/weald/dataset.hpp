#pragma once

// Training data: construction from matrices and tables, and prepared-dataset files.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "weald/diagnostics.hpp"
#include "weald/export.hpp"
#include "weald/matrix.hpp"
#include "weald/options.hpp"
#include "weald/schema.hpp"
#include "weald/sparse.hpp"
#include "weald/table.hpp"
#include "weald/target.hpp"

namespace weald {

struct PreparedData;

/// Overrides type inference for one column of a table.
enum class FeatureHint : std::uint8_t { automatic, numeric, categorical };

struct DatasetOptions {
  std::vector<std::string> feature_names{};       ///< Only for a matrix; a table has column names.
  std::span<const double> weights{};              ///< One weight for each row, or empty.
  std::span<const std::int64_t> groups{};         ///< Rows with equal keys are sampled as one unit.
  std::map<std::string, std::string> metadata{};  ///< Copied to Schema::metadata.
  int threads = 0;
  std::stop_token stop{};  ///< A request to stop makes the constructor throw Cancelled.
  MissingValues missing_values{};
  std::span<const FeatureHint> feature_hints{};  ///< One hint per column of a table, or empty.
  /// Replaces type inference, `missing_values` and `feature_hints`: a table is encoded by the
  /// features and input rules of this schema, such as a trained model's.
  const Schema* schema = nullptr;
  Diagnostics* diagnostics = nullptr;  ///< Receives type inference and encoding diagnostics.
  /// The memory limit for preparation, excluding the input. Dense data that exceeds the limit is
  /// presorted into an unlinked temporary file in `scratch`. If the limit is 0, a matrix or table
  /// is prepared in memory, and a ColumnSource is prepared within the system's available memory.
  Bytes memory{};
  std::string scratch{};  ///< The scratch directory; empty for the system's temporary directory.
};

/// A table that does not fit in memory, and is read in batches of columns.
struct ColumnSource {
  std::size_t columns = 0;
  /// Returns the `count` columns that start at index `first`. Called in ascending column order. The
  /// memory that the result views must stay valid until the next call.
  std::function<Table(std::size_t first, std::size_t count)> read{};
};

/// Training data, validated and presorted once. It keeps no reference to its inputs, is immutable
/// and cheap to copy, and can train many forests, also concurrently.
class WEALD_API Dataset {
 public:
  Dataset(MatrixView features, const Targets& targets, const DatasetOptions& options = {});
  /// Uses memory proportional to the number of entries, and trains the same trees as the equivalent
  /// dense matrix.
  Dataset(SparseView features, const Targets& targets, const DatasetOptions& options = {});
  Dataset(const Table& features, const Targets& targets, const DatasetOptions& options = {});
  Dataset(const ColumnSource& source, const Targets& targets, const DatasetOptions& options = {});

  /// Validates and memory-maps a file written by save() or prepare_file(). Training keeps no more
  /// of the file resident than Options::memory allows.
  static Dataset load(const std::filesystem::path& path);
  static Dataset from_bytes(std::span<const std::byte> bytes, int threads = 0);
  /// Returns true if `path` is a regular file that begins with the prepared-dataset magic bytes.
  static bool is_prepared_file(const std::filesystem::path& path);
  /// save() and to_bytes() throw if the dataset is stored sparse.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;

  std::size_t rows() const;
  /// Class ids or target values, with shape (n_rows, n_outputs), in input row order.
  std::vector<double> targets() const;
  /// The weight of each row, or empty.
  std::span<const double> weights() const;
  const Schema& schema() const;

  /// Internal.
  const PreparedData& prepared() const { return *prepared_; }

 private:
  explicit Dataset(std::shared_ptr<const PreparedData> prepared) : prepared_(std::move(prepared)) {}

  std::shared_ptr<const PreparedData> prepared_;
};

/// Writes the file that Dataset::save would write for the entire table, using at most `memory`; 0
/// means `options.memory`. Throws MemoryLimitError if one column, at about 80 bytes per row, does
/// not fit.
WEALD_API void prepare_file(const std::filesystem::path& path, const ColumnSource& source,
                            const Targets& targets, const DatasetOptions& options = {},
                            Bytes memory = {});

}  // namespace weald
