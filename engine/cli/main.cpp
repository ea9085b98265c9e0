#include "cli/entry_point.hpp"

int main(int argc, char** argv) {
  return weald::cli::run_main({argv + 1, argv + argc});
}
