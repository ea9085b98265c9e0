#include "train/survival_options.hpp"

#include <algorithm>
#include <functional>

#include "weald/error.hpp"
#include "weald/survival.hpp"

namespace weald {

Options make_survival_options() {
  return {.min_samples_split = 6, .min_samples_leaf = 3};
}

void check_survival_options(const Options& options) {
  const auto reject_if = [](bool is_set, const char* name, const std::string& reason) {
    if (is_set) throw OptionError(name, "is not supported in a survival forest, " + reason);
  };
  if (options.criterion.value_or(Criterion::squared_error) != Criterion::squared_error)
    throw OptionError("criterion",
                      "must be squared_error in a survival forest, which splits log-rank scores");
  reject_if(options.class_weight.kind != ClassWeight::Kind::none, "class_weight",
            "which has no classes");
  if (options.voting == Voting::hard)
    throw OptionError("voting", "must be soft in a survival forest, which has no classes");
  reject_if(options.quantiles, "quantiles", "whose survival curves give the distribution of time");
  reject_if(!std::ranges::all_of(options.monotonic_cst, std::logical_not()), "monotonic_cst",
            "whose risk scores are not the means that it constrains");
}

}  // namespace weald
