#include "cli/output/output_check.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/output/terminal.hpp"
#include "tables/parquet/backend.hpp"
#include "weald/weald.hpp"

namespace weald::cli {

namespace {

constexpr std::array<std::string_view, 2> kParquetExtensions{".parquet", ".pq"};

std::string get_lowercase_extension(const std::filesystem::path& path) {
  return fold_case(path.extension().string());
}

/// Throws OptionError if `output_path` has the extension of a format other than `format`.
void check_extension(const std::string& output_path, OutputFormat format) {
  struct FormatDescription {
    std::string_view name;
    std::vector<std::string_view> extensions;
  };
  // The first six entries are indexed by OutputFormat. The last has no enumerator, and lists the
  // extensions that are rejected for every `format`.
  const std::array<FormatDescription, 7> descriptions{{
      {"a Weald model", {}},
      {"a prepared dataset", {}},
      {"CSV or TSV, plain or gzip", {".csv", ".tsv", ".gz"}},
      {"Parquet", {kParquetExtensions.begin(), kParquetExtensions.end()}},
      {"HTML", {".html", ".htm"}},
      {"ONNX", {".onnx"}},
      {"", {".feather", ".arrow", ".ipc",    ".orc", ".avro", ".xlsx", ".xls",    ".ods",
            ".json",    ".jsonl", ".ndjson", ".npy", ".npz",  ".pkl",  ".pickle", ".joblib",
            ".h5",      ".hdf5",  ".sqlite", ".pdf", ".png",  ".svg",  ".zip",    ".7z",
            ".tar",     ".tgz",   ".xz",     ".bz2", ".zst",  ".lz4"}},
  }};
  const FormatDescription& expected = descriptions.at(static_cast<std::size_t>(format));
  for (const std::string& extension :
       {get_lowercase_extension(output_path), get_format_extension(output_path)}) {
    for (const FormatDescription& other : descriptions) {
      if (&other == &expected || std::ranges::count(other.extensions, extension) == 0) continue;
      throw OptionError(
          fmt::format("the output '{}' has the extension {}, but this command writes "
                      "{}; choose another file name",
                      output_path, extension, expected.name));
    }
  }
}

}  // namespace

bool has_parquet_extension(const std::filesystem::path& path) {
  return std::ranges::count(kParquetExtensions, get_format_extension(path)) > 0;
}

std::string get_format_extension(const std::filesystem::path& path) {
  return get_lowercase_extension(get_lowercase_extension(path) == ".gz" ? path.stem() : path);
}

void check_output(const std::string& output_path, OutputFormat format,
                  const ProtectedFiles& protected_files) {
  std::vector<std::string> input_paths = protected_files.model_paths;
  input_paths.insert(input_paths.end(), protected_files.data_paths.begin(),
                     protected_files.data_paths.end());
  namespace fs = std::filesystem;
  if (output_path.empty()) throw OptionError("--output is empty; expected a file path");
  if (format == OutputFormat::parquet && !tables::is_parquet_supported()) {
    throw OptionError(fmt::format("the output '{}' has the extension of Parquet, but {}",
                                  output_path, tables::get_parquet_support().install_advice));
  }
  std::error_code ignored_error;
  // Skip the checks for a special file: opening and closing a pipe would send EOF to its reader.
  if (fs::is_other(fs::status(output_path, ignored_error))) return;
  for (const std::string& input_path : input_paths) {
    if (!fs::equivalent(output_path, input_path, ignored_error)) continue;
    throw OptionError(
        fmt::format("the output '{}' would overwrite the input '{}'", output_path, input_path));
  }
  const std::string& checkpoint_directory = protected_files.checkpoint_directory;
  if (!checkpoint_directory.empty() &&
      fs::weakly_canonical(fs::absolute(output_path)) ==
          fs::weakly_canonical(fs::absolute(checkpoint_directory) / "trees.checkpoint"))
    throw OptionError(fmt::format("the output '{}' would overwrite the checkpoint", output_path));
  check_extension(output_path, format);
  const OutputFile write_probe(output_path);
}

}  // namespace weald::cli
