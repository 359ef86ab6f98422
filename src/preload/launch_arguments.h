// The kernel arguments of `warpsan launch`, such as `i32:7` and `zero:4096`.
#pragma once

#include <optional>
#include <string>

#include "support/integers.h"
#include "support/result.h"

namespace warpsan::preload {

struct KernelArgument {
  std::string value;  // a scalar's bytes; for a buffer, those of its file
  std::optional<u64> buffer_size;
  bool is_zeroed = false;
  bool is_random = false;
};

Result<KernelArgument> read_kernel_argument(std::string_view text);

}  // namespace warpsan::preload
