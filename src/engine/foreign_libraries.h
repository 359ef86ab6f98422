#pragma once

#include <string>
#include <vector>

namespace warpsan::engine {

// The file names of the loaded libraries that talk to NVIDIA's driver themselves, such as cuBLAS.
std::vector<std::string> loaded_foreign_libraries();

}  // namespace warpsan::engine
