// Prints a hash of each scenario's results, for comparison across CPUs. Prints the active
// instruction set to standard error.

#include <cstdint>
#include <iostream>

#include "support/scenarios.hpp"

int main() try {
  std::cerr << weald::simd_name() << '\n';
  for (const auto& scenario : weald::test::make_scenarios()) {
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const unsigned char byte : weald::test::serialize_results(scenario, 2))
      hash = (hash ^ byte) * 0x100000001b3;
    std::cout << scenario << ' ' << hash << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
