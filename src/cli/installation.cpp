#include "cli/installation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path installation_root() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

fs::path user_cache() {
  if (!environment_variable("XDG_CACHE_HOME").empty())
    return fs::path(environment_variable("XDG_CACHE_HOME")) / "warpsan";
  if (!environment_variable("HOME").empty()) return fs::path(environment_variable("HOME")) / ".cache/warpsan";
  return fs::temp_directory_path() / fmt::format("warpsan-{}", getuid());
}

fs::path cache_folder() {
  const std::string chosen = environment_variable("WARPSAN_CACHE_DIR");
  return fs::absolute(chosen.empty() ? user_cache() / "programs" : fs::path(chosen));
}

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return is_program(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  std::istringstream folders(environment_variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
  }
  return std::nullopt;
}

Result<fs::path> find_nvcc(const std::string& chosen) {
  if (!chosen.empty()) {
    if (std::optional<fs::path> found = find_program(chosen)) return *found;
    return invalid(fmt::format("`{}` is not a program that can be run", chosen));
  }
  const fs::path fetched = user_cache() / "toolkit/nvidia/cu13/bin/nvcc";
  for (const std::string& name :
       {std::string("nvcc"), std::string("/usr/local/cuda/bin/nvcc"), fetched.string()}) {
    if (std::optional<fs::path> found = find_program(name)) return *found;
  }
  return invalid("found no nvcc; fetch one with `warpsan setup`, or name yours with `--nvcc`");
}

}  // namespace warpsan::cli
