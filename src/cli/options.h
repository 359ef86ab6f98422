// The command lines of `warpsan run`, `warpsan launch` and `warpsan report`.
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
  std::string architecture;  // as in "90a"; under `--gpu`, empty for the device's own
  bool is_for_gpu = false;
  bool is_separable = false;
  std::string nvcc;
};

struct RunOptions {
  Settings settings;
  bool is_device_chosen = false;  // else it follows the program
  BuildOptions build;
  std::vector<std::string> command;  // the program and its arguments; only the arguments if it is built here
  bool is_launch = false;            // then `command` is the arguments of our launcher
  std::vector<std::string> saved_reports;  // what `warpsan report` reads
  std::string json;
  std::string html;
  std::string sarif;
  std::string log_file;
  std::vector<std::string> suppressions;
  std::string new_suppressions;  // to be written
  std::string launch_file;       // likewise
  int error_exit_code = kFoundErrors;
  bool allow_no_kernels = false;
  std::optional<std::string> help;  // if it was asked for
};

// By its name: whether nvcc has to compile an input, or only to link it.
bool is_source(const std::filesystem::path& file);
bool is_compiled(const std::filesystem::path& file);

Result<RunOptions> parse_run_options(std::span<const std::string> arguments);
Result<RunOptions> parse_launch_options(std::span<const std::string> arguments);

}  // namespace warpsan::cli
