#pragma once

// Validates the output path before a command starts its work.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace weald::cli {

enum class OutputFormat : std::uint8_t { model, prepared_data, csv, parquet, html, onnx };

/// The files that a command reads, which its output must not overwrite.
struct ProtectedFiles {
  std::vector<std::string> model_paths{};
  std::vector<std::string> data_paths{};
  std::string checkpoint_directory{};
};

/// Throws if the output would overwrite one of `protected_files`, cannot be written, or has the
/// file extension of another format, or if `format` needs a Parquet backend and there is none.
void check_output(const std::string& output_path, OutputFormat format,
                  const ProtectedFiles& protected_files);

bool has_parquet_extension(const std::filesystem::path& path);

/// Returns the lowercase extension of `path`, ignoring a final .gz: ".tsv" for "p.TSV.gz".
std::string get_format_extension(const std::filesystem::path& path);

}  // namespace weald::cli
