#include "cli/output/terminal.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "weald/error.hpp"

namespace weald::cli {

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1;
}

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw FileError("cannot write the output: " + std::generic_category().message(errno));
  }
}

void print_diagnostic(std::string_view severity, std::string_view message) {
  std::fputs(fmt::format("{}weald: {}: {}\n", is_terminal(stderr) ? kClearLine : "", severity,
                         escape_control_characters(message))
                 .c_str(),
             stderr);
}

void install_termination_handlers(std::string_view message) {
  static std::string line;
  line = fmt::format("{}weald: note: {}\n", is_terminal(stderr) ? "\n" : "", message);
  for (const int signal_number : {SIGINT, SIGTERM}) {
    std::signal(signal_number, [](int received_signal) {
      [[maybe_unused]] const ssize_t written_bytes =
          ::write(STDERR_FILENO, line.data(), line.size());
      std::signal(received_signal, SIG_DFL);
      std::raise(received_signal);
    });
  }
}

std::string format_count(std::size_t count, std::string_view singular, std::string_view plural) {
  const std::string noun = count == 1       ? std::string(singular)
                           : plural.empty() ? std::string(singular) + "s"
                                            : std::string(plural);
  return fmt::format("{} {}", fmt::group_digits(count), noun);
}

}  // namespace weald::cli
