#include "data/sampling_metadata.hpp"

#include "data/bag_sampler.hpp"
#include "util/message_format.hpp"

namespace weald {

Schema make_model_schema(const PreparedData& data, const Options& options) {
  Schema schema = data.schema;
  if (options.bootstrap || (data.groups.empty() && data.weights.empty())) return schema;
  const BagSampler sampler(data, options);
  if (sampler.has_oob_rows() && sampler.get_unit_count() != data.row_count)
    schema.metadata[kSamplingUnitCountKey] = format_number(sampler.get_unit_count());
  return schema;
}

bool has_same_data_schema(const Schema& first, const Schema& second) {
  const auto remove_unit_count = [](Schema schema) {
    schema.metadata.erase(kSamplingUnitCountKey);
    return schema;
  };
  return first == second || remove_unit_count(first) == remove_unit_count(second);
}

}  // namespace weald
