#include "cli/entry_point.hpp"

#include <cerrno>
#include <csignal>
#include <system_error>

#include "cli/argument_parser.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/terminal.hpp"
#include "util/memory.hpp"
#include "util/memory_budget.hpp"
#include "weald/error.hpp"

namespace weald::cli {

int run_main(std::span<char* const> args) {
  // Ignore SIGXFSZ, so that a write beyond the file size limit fails and the partial output is
  // removed, instead of the process being killed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run_command_line(args);
  } catch (const OptionError& error) {
    print_diagnostic("error", error.what());
    return kExitUsageError;
  } catch (const Error& error) {
    print_diagnostic("error", error.what());
  } catch (const MemoryLimitExceeded& error) {
    const auto required_bytes = static_cast<double>(error.required_bytes);
    print_diagnostic("error",
                     fmt::format("{}, for example to {}, since the job was stopped before its peak",
                                 format_memory_limit_error("this job", required_bytes,
                                                           static_cast<double>(error.limit_bytes)),
                                 format_byte_size(2 * required_bytes)));
  } catch (const std::bad_alloc&) {
    print_diagnostic("error", "out of memory");
  } catch (const std::exception& error) {
    // oneTBB and the standard library report a failure to create a thread only as EAGAIN.
    const bool is_thread_creation_error =
        std::string_view(error.what()).ends_with(std::generic_category().message(EAGAIN));
    print_diagnostic("error", is_thread_creation_error ? "out of memory or threads; try --threads 1"
                                                       : error.what());
  }
  return kExitFailure;
}

}  // namespace weald::cli
