#include "support/synthetic_dataset.hpp"

#include <algorithm>
#include <cmath>

namespace weald::test {
namespace {

double sample_numeric_value(Rng& rng, std::size_t column) {
  const double value = rng.normal();
  switch (column % 4) {
    case 0:
      return value;
    case 1:
      return static_cast<float>(value);
    case 2:
      return std::floor(3 * value);
    default:
      return static_cast<double>(value > 0);
  }
}

/// Returns names whose lexicographic order equals their index order.
std::vector<std::string> make_category_names(std::size_t category_count) {
  std::vector<std::string> names;
  names.reserve(category_count);
  for (std::size_t category = 0; category < category_count; ++category)
    names.push_back(std::to_string(100000 + category));
  return names;
}

}  // namespace

double Rng::normal() {
  double sum = -1.5;
  for (int i = 0; i < 3; ++i) sum += uniform();
  return 2 * sum;
}

SyntheticDataset::SyntheticDataset(const DatasetSpec& requested_spec)
    : spec(requested_spec),
      x{spec.row_count, spec.numeric_count + spec.categorical_count, {}},
      y(spec.output_count) {
  Rng rng(spec.seed);
  for (std::size_t column = 0; column < x.columns; ++column) {
    for (std::size_t row = 0; row < x.rows; ++row) {
      const std::size_t category =
          row < spec.category_count ? row : rng.uniform_int(spec.category_count);
      x.values.push_back(is_categorical(column) ? static_cast<double>(category)
                                                : sample_numeric_value(rng, column));
    }
  }
  for (std::size_t row = 0; row < x.rows; ++row) {
    const double last_feature = get_view()(row, x.columns - 1);
    const double last_feature_effect =
        spec.categorical_count > 0 ? std::fmod(last_feature * 7, 3) - 1 : last_feature;
    for (std::size_t output_index = 0; output_index < spec.output_count; ++output_index) {
      const double signal =
          get_view()(row, output_index % x.columns) + last_feature_effect + rng.normal() / 2;
      const auto class_count = static_cast<double>(spec.class_count);
      const double label = std::clamp(std::floor((signal / 5 + 0.5) * class_count), 0.0,
                                      std::max(class_count - 1, 0.0));
      y[output_index].push_back(spec.class_count == 0    ? std::max(signal + 1, 0.0)
                                : row < spec.class_count ? static_cast<double>(row)
                                                         : label);
    }
    if (spec.is_weighted) weights.push_back(0.1 + 3 * rng.uniform());
    if (spec.group_count > 0)
      groups.push_back(static_cast<std::int64_t>(rng.uniform_int(spec.group_count)));
  }
  for (std::size_t index = 0; index < x.values.size(); ++index) {
    if (index % x.rows >= spec.category_count && rng.uniform() < spec.missing_fraction)
      x.values[index] = kNaN;
  }
}

Targets SyntheticDataset::make_targets() const {
  Targets targets;
  for (const auto& output : y) {
    targets.push_back(spec.class_count == 0 ? Target(Values(output)) : Target(Classes(output)));
  }
  return targets;
}

Dataset SyntheticDataset::make_dataset(int thread_count) const {
  Table table;
  std::vector<std::vector<std::int32_t>> codes(x.columns);
  for (std::size_t column = 0; column < x.columns; ++column) {
    const std::string name = std::to_string(column);
    for (std::size_t row = 0; is_categorical(column) && row < x.rows; ++row) {
      const double category = get_view()(row, column);
      codes[column].push_back(std::isnan(category) ? -1 : static_cast<std::int32_t>(category));
    }
    table.push_back(
        is_categorical(column)
            ? Column::categories(name, codes[column], make_category_names(spec.category_count))
            : Column::numbers(name, get_view().column(column)));
  }
  return {table, make_targets(), {.weights = weights, .groups = groups, .threads = thread_count}};
}

Options make_single_tree_options(Options options) {
  options.trees = 1;
  options.bootstrap = false;
  options.max_features = Amount::all();
  options.exact = true;
  return options;
}

}  // namespace weald::test
