#pragma once

#include <string>
#include <vector>

namespace warpsan::cuda {

// The paths of NVIDIA's own drivers and runtimes: those of other versions, and those loaded by their paths.
std::vector<std::string> loaded_foreign_libraries();

}  // namespace warpsan::cuda
