#include "storage/anomaly_fields.hpp"

#include <bit>
#include <limits>

#include "model/anomaly.hpp"
#include "util/file_checks.hpp"
#include "weald/limits.hpp"

namespace weald {

void write_anomaly_fields(BinaryWriter& writer, const Model& model) {
  const auto& contamination = model.options.contamination;
  const auto& threshold = model.postprocessing.anomaly_threshold;
  writer.write_uint64(model.postprocessing.fitted_tree_count);
  if (!contamination || !threshold) return;
  writer.write_uint64(std::bit_cast<std::uint64_t>(*contamination));
  writer.write_uint64(std::bit_cast<std::uint64_t>(*threshold));
}

void read_anomaly_fields(BinaryReader& reader, Model& model) {
  check_field_equals("the output count of an anomaly forest", model.schema.outputs.size(), 1);
  check_file_invariant(
      model.options.max_samples.kind == Amount::Kind::count && !model.options.quantiles,
      "the options of an anomaly forest are invalid, expected a count for "
      "max_samples, and no quantiles");
  const std::size_t fitted_tree_count = reader.read_uint64();
  if (fitted_tree_count == 0) return;
  const auto contamination = std::bit_cast<double>(reader.read_uint64());
  const auto threshold = std::bit_cast<double>(reader.read_uint64());
  check_field_in_range("the fitted tree count", fitted_tree_count, model.trees.size(),
                       limits::trees);
  check_field_in_range("the contamination", contamination,
                       std::numeric_limits<double>::denorm_min(), 0.5);
  check_field_in_range("the anomaly threshold", threshold, 0, 1);
  set_anomaly_threshold(model, {{contamination, threshold, fitted_tree_count}});
}

}  // namespace weald
