#include <fmt/core.h>

#include <array>
#include <vector>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/man_page.h"
#include "cli/output.h"
#include "report/files.h"

namespace warpsan::cli {
namespace {

std::string usage() {
  std::string text = fmt::format("warpsan {}.\n\nusage: warpsan COMMAND [OPTIONS] ...\n", kPurpose);
  text += "       warpsan --version\n\n";
  for (const Subcommand& command : subcommands())
    text += fmt::format("  {:9}{}\n", command.name, command.summary);
  return text + "\nStart with `warpsan run FILE.cu`. `warpsan COMMAND --help` lists a command's options.\n";
}

// For the build, which names the three files.
int write_help_files(std::span<const std::string, 3> paths) {
  const Result<void> written =
      report::replace_file(paths[0], man_page())
          .and_then([&] { return report::replace_file(paths[1], bash_completion()); })
          .and_then([&] { return report::replace_file(paths[2], zsh_completion()); });
  return written ? 0 : complain(written.error());
}

int dispatch(std::span<const std::string> arguments) {
  const std::string name = arguments.empty() ? "" : arguments[0];
  for (const Subcommand& command : subcommands()) {
    if (command.name == name) return command.run(arguments.subspan(1));
  }
  if (name == "--version") {
    fmt::print("warpsan {}\n", WARPSAN_VERSION);
    return 0;
  }
  if (name == "help" && arguments.size() == 2)
    return dispatch(std::array{arguments[1], std::string("--help")});
  if (name == "--help" || name == "-h" || name == "help") {
    fmt::print("{}", usage());
    return 0;
  }
  if (name == "--dev-help-files" && arguments.size() == 4) return write_help_files(arguments.subspan<1, 3>());
  if (!name.empty()) fmt::print(stderr, "warpsan: there is no command `{}`\n\n", name);
  fmt::print(stderr, "{}", usage());
  return kCouldNotCheck;
}

}  // namespace
}  // namespace warpsan::cli

int main(int argc, char** argv) {
  try {
    return warpsan::cli::dispatch(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpsan: %s\n", error.what());
    return warpsan::cli::kCouldNotCheck;
  }
}
