// libFuzzer entry point for the file readers. The environment variable WEALD_FUZZ selects the
// reader. A reader may reject its input with a weald::Error, but any accepted input must be safe to
// use.

#include <cstdlib>
#include <functional>
#include <map>

#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "tables/column_store.hpp"
#include "weald/weald.hpp"

namespace weald::test {
namespace {

// Limits the feature count, because a small valid file can declare a very large count, which would
// only slow down fuzzing.
constexpr std::size_t kMaxFeatures = 100;

const TemporaryDirectory& get_directory() {
  static const TemporaryDirectory kDirectory;
  return kDirectory;
}

void write_file(const std::string& name, const FileBytes& bytes) {
  get_directory().write(
      name, {static_cast<const char*>(static_cast<const void*>(bytes.data())), bytes.size()});
}

void exercise_forest(const Forest& forest) {
  const std::size_t column_count = forest.schema().features.size();
  if (column_count > kMaxFeatures) return;
  std::vector<double> features(20 * column_count, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < features.size(); i += 1 + i % 2 * 2)
    features[i] = static_cast<double>(i % 7) - 1;
  const auto x = MatrixView::row_major(features.data(), 20, column_count);
  for (const MatrixView rows : {x, x.slice(0, 1)}) {
    for (const double prediction : forest.predict(rows)) {
      if (!std::isfinite(prediction)) std::abort();
    }
  }
  forest.single_tree(0).importances();
  const Explainer explainer(forest, 1);
  std::vector<double> values(column_count * explainer.base_values().size());
  explainer.shap_values(x.slice(0, 1), values, 1);
}

void fuzz_model(FileBytes bytes) {
  recompute_checksums(bytes);
  const Forest forest = Forest::from_bytes(bytes);
  exercise_forest(forest);
  const std::size_t column_count = forest.schema().features.size();
  if (!forest.options().quantiles || forest.options().max_samples.kind != Amount::Kind::all) return;
  const std::vector<double> row(column_count);
  std::array<double, 2> results{};
  Quantiles(forest, 1).predict(MatrixView::one_row(row), std::array{0.0, 0.5}, results);
  Quantiles(forest, UncertaintyMethod::plain, 1)
      .predict(MatrixView::one_row(row), std::array{0.0, 0.5}, results);
  Intervals(forest, 1).predict(MatrixView::one_row(row), 0.9, results);
}

void fuzz_prepared(FileBytes bytes) {
  recompute_checksums(bytes);
  const Dataset data = Dataset::from_bytes(bytes, 1);
  for (const Splitter splitter : {Splitter::best, Splitter::random}) {
    const FileBytes model_bytes =
        train(data, {.trees = 2, .threads = 1, .splitter = splitter}).forest.to_bytes();
    try {
      exercise_forest(Forest::from_bytes(model_bytes));
    } catch (const FileError&) {
      std::abort();
    }
  }
}

void fuzz_checkpoint(FileBytes bytes) {
  static const Dataset kData = Dataset::load(WEALD_TEST_DIRECTORY "/storage/version1.prepared");
  recompute_checksums(bytes);
  write_file("trees.checkpoint", bytes);
  exercise_forest(
      train(kData, {.trees = 3, .threads = 1, .checkpoint = get_directory() / ""}).forest);
}

void fuzz_csv(const FileBytes& bytes) {
  write_file("in.csv", bytes);
  const auto read_csv = [](const tables::ReadOptions& options) {
    tables::Reader reader({get_directory() / "in.csv"}, options, 1, false);
    const MissingValues missing_values;
    tables::ReadRequest request;
    for (std::size_t column = 0; column < std::min(reader.names().size(), kMaxFeatures); ++column) {
      request.numeric_columns.push_back(
          {column, NumberParser(missing_values, options.number_format)});
      request.string_columns.push_back({column});
    }
    tables::ColumnStore columns;
    columns.read(reader, request, true);
    return std::pair(columns.row_count(), columns.get_categories(0));
  };
  // Reads with different `chunk_bytes` must return the same result or the same error message.
  const auto read_csv_or_error =
      [&](const tables::ReadOptions& options) -> decltype(read_csv(options)) {
    try {
      return read_csv(options);
    } catch (const Error& error) {
      return {std::numeric_limits<std::size_t>::max(), {error.what()}};
    }
  };
  if (read_csv_or_error({.chunk_bytes = 5}) != read_csv_or_error({})) std::abort();
  read_csv({.has_header = false,
            .encoding = "latin1",
            .skipped_lines = {{2, 3}},
            .number_format = {',', '.'},
            .batch_bytes = 7});
}

/// Each line is one value of a string column. The encoder must accept any input that type inference
/// accepts.
void fuzz_strings(const FileBytes& bytes) {
  std::vector<std::string> lines(1);
  for (const std::byte byte : bytes)
    byte == std::byte{'\n'} ? void(lines.emplace_back())
                            : lines.back().push_back(static_cast<char>(byte));
  const Table table{Column::strings("x", lines)};
  for (const FeatureHint hint :
       {FeatureHint::categorical, FeatureHint::automatic, FeatureHint::numeric}) {
    Diagnostics diagnostics;
    const Dataset data(table, Values(std::vector<double>(lines.size())),
                       {.threads = 1, .feature_hints = {&hint, 1}, .diagnostics = &diagnostics});
    const Forest forest = train(data, {.trees = 1, .threads = 1}).forest;
    forest.encode(table, &diagnostics);
    if (std::ranges::count(diagnostics, Diagnostic::Kind::unseen_category, &Diagnostic::kind) > 0)
      std::abort();
  }
}

}  // namespace
}  // namespace weald::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weald::test;  // NOLINT(google-build-using-namespace)
  static const auto kFuzzTarget = std::map<std::string, std::function<void(FileBytes)>>{
      {"model", fuzz_model},
      {"prepared", fuzz_prepared},
      {"checkpoint", fuzz_checkpoint},
      {"strings", fuzz_strings},
      {"csv", fuzz_csv}}.at(std::getenv("WEALD_FUZZ"));  // NOLINT(concurrency-mt-unsafe)
  const auto bytes = std::as_bytes(std::span(data, size));
  try {
    kFuzzTarget({bytes.begin(), bytes.end()});
  } catch (const weald::Error&) {
  }
  return 0;
}
