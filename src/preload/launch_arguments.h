// The kernel arguments of `warpsan launch`, such as `i32:7` and `zero:4096`.
#pragma once

#include <optional>
#include <string>

#include "support/integers.h"
#include "support/result.h"

namespace warpsan::preload {

struct KernelArgument {
  std::string value;  // a scalar's bytes; for a buffer, its contents, or none if they are undefined
  std::optional<u64> buffer_size;
  bool is_zeroed = false;
};

// `seed` picks random contents.
Result<KernelArgument> read_kernel_argument(std::string_view text, u64 seed);

}  // namespace warpsan::preload
