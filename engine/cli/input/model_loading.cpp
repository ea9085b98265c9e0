#include "cli/input/model_loading.hpp"

#include "cli/input/training_data.hpp"
#include "storage/model_file.hpp"
#include "util/memory_budget.hpp"

namespace weald::cli {

double count_file_bytes(std::span<const std::string> paths) {
  double total_bytes = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const std::uintmax_t file_size = std::filesystem::file_size(path, error);
    total_bytes += error ? 0 : static_cast<double>(file_size);
  }
  return total_bytes;
}

std::vector<Forest> load_spillable_forests(std::span<const std::string> paths,
                                           const LoadOptions& load_options,
                                           const ResourceArguments& resources,
                                           const std::string& output_path) {
  const bool fits_in_memory =
      MemoryBudget(resources.memory_limit.count).fits(8 * count_file_bytes(paths));
  std::vector<Forest> forests;
  for (const std::string& path : paths) {
    forests.push_back(
        fits_in_memory
            ? Forest::load(path, load_options)
            : Forest(std::make_shared<Model>(load_spilled_model(
                  path, get_scratch_directory(resources.scratch_directory, output_path)))));
  }
  return forests;
}

Forest load_resident_forest(const ModelArguments& model, Bytes memory_limit) {
  // Working memory for a small input, which is added to the required size in the error message.
  constexpr double kMinWorkBytes = 32 * kMebibyte;
  const double model_bytes = count_file_bytes({&model.path, 1});
  if (const MemoryBudget budget(memory_limit.count); !budget.fits(1.1 * model_bytes))
    budget.require("using '" + model.path + "'", 1.1 * model_bytes + kMinWorkBytes);
  return Forest::load(model.path, model.load_options);
}

}  // namespace weald::cli
