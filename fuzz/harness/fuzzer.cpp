#include "harness/fuzzer.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>

namespace warpsan::fuzz {

void require(bool is_kept, std::string_view promise) {
  if (is_kept) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

std::vector<std::string_view> parts_of(std::string_view input, size_t most_parts) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; parts.size() + 1 < most_parts && (end = input.find('\f')) != std::string_view::npos;) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + 1);
  }
  parts.push_back(input);
  return parts;
}

MemoryFile::MemoryFile(std::string_view contents) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
  require(descriptor_ && report::write_all(descriptor_.get(), contents), "a file can be made in memory");
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_.get()); }

}  // namespace warpsan::fuzz
