#include "cli/commands/commands.hpp"
#include "cli/output/output_check.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

struct ExportArguments {
  ModelArguments model;
  std::string output_path;
  bool use_float64_input = false;
};

void define_export_flags(CLI::App& command, ExportArguments& arguments) {
  add_model_options(command, arguments.model);
  add_output_option(command, arguments.output_path, "ONNX file to write");
  command.add_flag("--double", arguments.use_float64_input, "Use float64 input instead of float32");
}

void run_export(const ExportArguments& arguments) {
  check_output(arguments.output_path, OutputFormat::onnx, {.model_paths = {arguments.model.path}});
  Forest::load(arguments.model.path, arguments.model.load_options)
      .save_onnx(arguments.output_path, arguments.use_float64_input);
  print_line("Saved {}", arguments.output_path);
}

}  // namespace

void add_export_command(CLI::App& app) {
  add_command(app,
              {.name = "export",
               .summary = "Write a model as ONNX",
               .example = "weald export iris.weald -o iris.onnx"},
              define_export_flags, run_export);
}

}  // namespace weald::cli
