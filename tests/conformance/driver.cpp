// The C++ interface of the conformance tests. It uses only the public API, reads a JSON request
// from standard input, and prints a JSON result. interfaces.py defines both formats.

#include <deque>
#include <iostream>
#include <nlohmann/json.hpp>

#include "weald/weald.hpp"

namespace weald::test {
namespace {

using Json = nlohmann::json;

class JsonTable {
 public:
  explicit JsonTable(const Json& descriptions) {
    for (const Json& description : descriptions) columns.push_back(make_column(description));
  }

  Table columns;

 private:
  template <Real T>
  static const std::vector<T>& read_numbers(const Json& values,
                                            std::deque<std::vector<T>>& storage) {
    std::vector<T>& numbers = storage.emplace_back();
    for (const Json& value : values)
      numbers.push_back(value.is_null() ? std::numeric_limits<T>::quiet_NaN() : value.get<T>());
    return numbers;
  }

  Column make_column(const Json& description) {
    const std::string name = description["name"];
    const std::string type = description["type"];
    const Json& values = description["values"];
    if (type == "string") return Column::strings(name, values.get<std::vector<std::string>>());
    if (type == "float32") return Column::numbers(name, read_numbers(values, floats_));
    if (type == "category" || type == "ordinal") {
      return Column::categories(name, codes_.emplace_back(values.get<std::vector<std::int32_t>>()),
                                description["categories"].get<std::vector<std::string>>(),
                                type == "ordinal" ? ColumnType::ordinal : ColumnType::category);
    }
    return Column::numbers(name, read_numbers(values, doubles_),
                           type == "boolean"     ? ColumnType::boolean
                           : type == "timestamp" ? ColumnType::timestamp
                           : type == "duration"  ? ColumnType::duration
                                                 : ColumnType::number);
  }

  std::deque<std::vector<float>> floats_;
  std::deque<std::vector<double>> doubles_;
  std::deque<std::vector<std::int32_t>> codes_;
};

Json run_training(const Json& request, const Table& table) {
  DatasetOptions dataset_options;
  if (!request["missing"].is_null())
    dataset_options.missing_values =
        MissingValues(request["missing"].get<std::vector<std::string>>());
  std::vector<FeatureHint> hints;
  for (const Json& description : request["columns"])
    hints.push_back(description["is_categorical"] ? FeatureHint::categorical
                                                  : FeatureHint::automatic);
  dataset_options.feature_hints = hints;
  const Dataset data(table, Values(request["target"].get<std::vector<double>>(), "y"),
                     dataset_options);
  const std::int64_t tree_count = request["tree_count"];
  train(data, {.trees = tree_count, .bootstrap = tree_count > 1})
      .forest.save(request["model"].get<std::string>());
  return Json::object();
}

Json run_prediction(const Json& request, const Table& table) {
  const Forest forest = Forest::load(request["model"].get<std::string>());
  Diagnostics diagnostics;
  const Matrix x = forest.encode(table, &diagnostics);
  std::size_t unseen_count = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.kind == Diagnostic::Kind::unseen_category) unseen_count += diagnostic.row_count;
  }
  Json result{
      {"predictions", forest.predict(x)}, {"unseen_count", unseen_count}, {"matrix", x.values}};
  // A single numeric column is also predicted as a raw matrix, which bypasses the encoder.
  if (x.columns == 1 && table.front().type() == ColumnType::number &&
      !forest.schema().features.front().has_categories())
    result["matrix_predictions"] = forest.predict(table.front().values());
  return result;
}

Json run_request(const Json& request) {
  try {
    const JsonTable table(request["columns"]);
    return (request.contains("target") ? run_training : run_prediction)(request, table.columns);
  } catch (const DataError& error) {
    const DataLocation& location = error.location();
    return {{"error", error.what()},
            {"row", location.row ? Json(*location.row) : Json()},
            {"column", location.column_name}};
  }
}

}  // namespace
}  // namespace weald::test

int main() try {
  std::cout << weald::test::run_request(nlohmann::json::parse(std::cin));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
