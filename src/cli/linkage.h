#pragma once

#include <filesystem>
#include <optional>

#include "report/diagnostic.h"

namespace warpsan::cli {

// Says why, if the program has a CUDA runtime that preloading ours does not replace.
std::optional<report::Gap> check_linkage(const std::filesystem::path& program, const std::string& name);

}  // namespace warpsan::cli
