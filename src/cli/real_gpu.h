// What the command needs of the machine before a run with `--gpu`.
#pragma once

#include <filesystem>

#include "support/result.h"

namespace warpsan::cli {

// That of the first GPU: 90 for an H100. Fails if there is no driver or no GPU.
Result<u32> architecture_of_gpu();

// Makes the user's own folder for instrumented kernels, and trims it.
Result<std::filesystem::path> prepare_instrumented_cache();

}  // namespace warpsan::cli
