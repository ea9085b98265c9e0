#include "tables/inference/row_numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "schema/text.hpp"

namespace weald::tables {
namespace {

/// True if the last word of `name` denotes an identifier: "Id", "row_id", "PassengerId" or "No.".
bool is_identifier_name(std::string_view name) {
  constexpr auto kIdentifierWords =
      std::to_array<std::string_view>({"id", "idx", "index", "key", "no", "nr", "row", "rownames"});
  const bool follows_lowercase = name.size() > 2 && name.end()[-3] >= 'a' && name.end()[-3] <= 'z';
  if (name.ends_with("Id") || (name.ends_with("ID") && follows_lowercase) ||
      name.starts_with("Unnamed: "))
    return true;
  if (name.ends_with('.')) name.remove_suffix(1);
  const std::string last_word = fold_case(name.substr(name.find_last_of(" _.-") + 1));
  return std::ranges::count(kIdentifierWords, last_word) > 0;
}

}  // namespace

bool is_row_number(std::string_view name, std::span<const double> values, std::size_t file_count) {
  const bool allows_gaps = is_identifier_name(name);
  // With fewer rows, a sequence 1, 2, 3 may be a real feature, such as the day of the month.
  const std::size_t min_row_count = allows_gaps ? 10 : 50;
  if (values.size() < min_row_count || std::trunc(values.front()) != values.front()) return false;
  const double direction = values[1] > values[0] ? 1 : -1;
  const double origin = direction > 0 ? values.front() : values.back();
  if (!allows_gaps && origin != 0 && origin != 1) return false;
  std::size_t run_count = 1;
  for (std::size_t row = 1; row < values.size(); ++row) {
    const double step = (values[row] - values[row - 1]) * direction;
    if (step == 1 || (allows_gaps && step > 1 && std::trunc(step) == step)) continue;
    if (std::isnan(step) || ++run_count > file_count) return false;
  }
  return 2 * run_count <= values.size();
}

}  // namespace weald::tables
