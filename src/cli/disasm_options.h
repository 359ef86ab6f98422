// The command line of `warpsan disasm`.
#pragma once

#include "cli/options.h"

namespace warpsan::cli {

struct DisasmOptions {
  Settings settings;
  BuildOptions build;  // but for its inputs
  std::vector<std::string> files;
  std::vector<std::string> kernels;
  bool adds_machine_code = false;
  bool draws = false;
  std::optional<std::string> help;  // if it was asked for
};

Result<DisasmOptions> parse_disasm_options(std::span<const std::string> arguments);

}  // namespace warpsan::cli
