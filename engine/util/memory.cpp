#include "util/memory.hpp"

#include <array>
#include <cmath>
#include <cstdint>

namespace weald {

std::string format_byte_size(double bytes) {
  constexpr std::array kUnits{" KiB", " MiB", " GiB", " TiB"};
  std::size_t unit_index = 0;
  for (bytes /= 1024; bytes >= 1024 && unit_index + 1 < kUnits.size(); bytes /= 1024) ++unit_index;
  const auto tenths = static_cast<std::uint64_t>(std::ceil(10 * bytes));
  const std::string number_text =
      tenths < 100 ? std::to_string(tenths / 10) + "." + std::to_string(tenths % 10)
                   : std::to_string((tenths + 9) / 10);
  return number_text + kUnits.at(unit_index);
}

}  // namespace weald
