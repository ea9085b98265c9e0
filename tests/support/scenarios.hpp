#pragma once

// Named dataset and option combinations for parameterized tests.

#include <ostream>
#include <string>
#include <vector>

#include "support/synthetic_dataset.hpp"

namespace weald::test {

struct Scenario {
  std::string name;
  DatasetSpec spec;
  Options options;

  friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
    return out << scenario.name;
  }
};

/// Returns scenarios that together cover every option and every kind of data.
std::vector<Scenario> make_scenarios();

/// Runs `scenario`, and returns the concatenated bytes of its model, OOB results, importances and
/// predictions.
std::string serialize_results(const Scenario& scenario, int thread_count);

/// Returns the instruction sets that this CPU supports, excluding the widest (the default).
std::vector<const char*> list_other_simd_names();

}  // namespace weald::test
