#include "support/invariant.h"

#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

namespace warpsan {

void break_invariant(const char* claim, const char* file, int line) {
  throw std::logic_error(fmt::format("an invariant does not hold ({}:{}): {}",
                                     std::filesystem::path(file).filename().string(), line, claim));
}

}  // namespace warpsan
