// The command line of `warpsan run`.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/result.h"
#include "support/settings.h"

namespace warpsan::cli {

inline constexpr int kFoundErrors = 66;
inline constexpr int kCouldNotCheck = 125;

struct BuildOptions {
  std::vector<std::string> inputs;  // empty if a built program is run
  std::vector<std::string> compile_flags;
  std::vector<std::string> link_flags;
  std::string architecture = "90";  // as in "compute_90a"
  std::string nvcc;
};

struct RunOptions {
  Settings settings;
  BuildOptions build;
  std::vector<std::string> command;  // the program and its arguments; only the arguments if it is built here
  std::string json;
  std::string log_file;
  int error_exit_code = kFoundErrors;
  bool allow_no_kernels = false;
  std::optional<std::string> help;  // if it was asked for
};

Result<RunOptions> parse_run_options(std::span<const std::string> arguments);

}  // namespace warpsan::cli
