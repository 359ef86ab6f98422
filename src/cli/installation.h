// Where warpsan's own files and its tools are.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/result.h"

namespace warpsan::cli {

// Empty if it is not set.
std::string environment_variable(const char* name);

// The folder that holds bin/, lib/, include/ and share/.
std::filesystem::path installation_root();
// Holds the tools that `warpsan setup` fetches.
std::filesystem::path user_cache();
// For compiled programs.
std::filesystem::path cache_folder();

// As a shell would find it.
std::optional<std::filesystem::path> find_program(const std::string& name);
Result<std::filesystem::path> find_nvcc(const std::string& chosen);

}  // namespace warpsan::cli
