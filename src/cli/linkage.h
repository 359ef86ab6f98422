#pragma once

#include <filesystem>
#include <optional>

#include "diag/diagnostic.h"

namespace warpsan::cli {

// Says why, if the program has a CUDA runtime that preloading ours does not replace.
std::optional<diag::Gap> check_linkage(const std::filesystem::path& program, const std::string& name);

}  // namespace warpsan::cli
