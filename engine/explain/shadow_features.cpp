#include "explain/shadow_features.hpp"

#include <numeric>

#include "data/presort.hpp"

namespace weald {
namespace {

/// The rows of positive weight, by sampling unit: a group, or a row if there are no groups. Units
/// without such rows are omitted.
class UnitRows {
 public:
  explicit UnitRows(const PreparedData& data) {
    for (std::uint32_t row = 0; row < data.row_count; ++row) {
      if (data.weights.empty() || data.weights[row] > 0) rows_.push_back(row);
    }
    const auto get_unit = [&](std::uint32_t row) {
      return data.groups.empty() ? row : data.groups[row];
    };
    if (!data.groups.empty()) std::ranges::stable_sort(rows_, {}, get_unit);
    for (std::uint32_t i = 1; i <= rows_.size(); ++i) {
      if (i == rows_.size() || get_unit(rows_[i]) != get_unit(rows_[i - 1])) offsets_.push_back(i);
    }
  }

  std::size_t get_unit_count() const { return offsets_.size() - 1; }
  std::span<const std::uint32_t> get_rows(std::size_t unit) const {
    return std::span(rows_).subspan(offsets_[unit], offsets_[unit + 1] - offsets_[unit]);
  }

 private:
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> offsets_{0};
};

/// Returns the original row from which each original row takes its shadow values, and sets the
/// weight of each row without a donor to 0. Repeating donors instead would give the shadows fewer
/// distinct values than the features.
std::vector<std::uint32_t> sample_donor_rows(PreparedData& data, Random random) {
  const UnitRows units(data);
  std::vector<std::uint32_t> donor_units(units.get_unit_count());
  std::iota(donor_units.begin(), donor_units.end(), 0);
  for (std::uint32_t unit = 1; unit < donor_units.size(); ++unit)
    std::swap(donor_units[unit], donor_units[random.uniform_int(unit + 1)]);
  std::vector<std::uint32_t> donor_rows(data.row_count);
  std::iota(donor_rows.begin(), donor_rows.end(), 0);
  std::vector<double> weights;
  for (std::size_t unit = 0; unit < donor_units.size(); ++unit) {
    const auto rows = units.get_rows(unit);
    const auto donors = units.get_rows(donor_units[unit]);
    // Cyclic shifts keep the autocorrelation within a group, but not the index within it.
    const std::size_t row_shift = random.uniform_int(static_cast<std::uint32_t>(rows.size()));
    const std::size_t donor_shift = random.uniform_int(static_cast<std::uint32_t>(donors.size()));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::uint32_t row = rows[(i + row_shift) % rows.size()];
      if (i < donors.size()) {
        donor_rows[row] = donors[(i + donor_shift) % donors.size()];
        continue;
      }
      if (weights.empty()) weights.assign(data.weights.begin(), data.weights.end());
      weights.resize(data.row_count, 1);
      weights[row] = 0;
    }
  }
  if (!weights.empty()) data.weights = data.take_ownership(std::move(weights));
  return donor_rows;
}

void add_dense_shadows(PreparedData& data, std::span<const std::uint32_t> donor_rows,
                       const ThreadArena& arena) {
  const std::size_t feature_count = data.columns.size();
  const std::vector<std::uint32_t> prepared_rows = invert_row_order(data);
  std::vector<std::uint32_t> prepared_donors(data.row_count);
  for (std::size_t row = 0; row < data.row_count; ++row)
    prepared_donors[row] = prepared_rows[donor_rows[data.original_row_indices[row]]];
  auto& allocators = data.take_ownership(std::vector<ArenaAllocator>(arena.size()));
  data.columns.resize(2 * feature_count);
  arena.parallel_for(feature_count, [&](std::size_t feature, std::size_t worker) {
    const EncodedColumn& column = data.columns[feature];
    EncodedColumn& shadow = data.columns[feature_count + feature] = column;
    shadow.codes = allocators[worker].allocate<std::byte>(column.codes.size());
    visit_codes(shadow.codes.data(), shadow.bytes_per_code, [&]<class Stored>(Stored* codes) {
      for (const std::uint32_t donor : prepared_donors)
        *codes++ = static_cast<Stored>(column.get_code(donor));
    });
    data.mapped_region.release();
  });
}

void add_sparse_shadows(PreparedData& data, std::span<const std::uint32_t> donor_rows,
                        const ThreadArena& arena) {
  const auto sparse = std::exchange(data.sparse, nullptr);
  CompressedSparseMatrix csr;
  const auto append_entries = [&](std::size_t row, std::size_t first_column) {
    for (const std::uint32_t column : sparse->csr.get_indices(row))
      csr.indices.push_back(static_cast<std::uint32_t>(first_column + column));
    std::ranges::copy(sparse->csr.get_values(row), std::back_inserter(csr.values));
  };
  for (std::size_t row = 0; row < data.row_count; ++row) {
    append_entries(row, 0);
    append_entries(donor_rows[row], data.columns.size());
    csr.offsets.push_back(csr.values.size());
  }
  presort_columns(data, std::move(csr), arena);
  set_row_code_width(data);
}

}  // namespace

PreparedData add_shadow_features(const PreparedData& data, Random random,
                                 const ThreadArena& arena) {
  PreparedData result = data;
  result.row_codes = {};
  std::ranges::copy(data.schema.features, std::back_inserter(result.schema.features));
  const std::vector<std::uint32_t> donor_rows = sample_donor_rows(result, random);
  data.sparse ? add_sparse_shadows(result, donor_rows, arena)
              : add_dense_shadows(result, donor_rows, arena);
  return result;
}

double estimate_shadow_bytes(const PreparedData& data) {
  // For each row: a weight, and the indices of sample_donor_rows().
  double bytes = 32.0 * data.row_count + 2 * count_metadata_bytes(data);
  if (data.sparse) {
    return bytes + estimate_sparse_presort_bytes(data.row_count, 2 * data.columns.size(),
                                                 2 * data.sparse->csr.values.size());
  }
  for (const EncodedColumn& column : data.columns)
    bytes += static_cast<double>(column.codes.size());
  return bytes;
}

}  // namespace weald
