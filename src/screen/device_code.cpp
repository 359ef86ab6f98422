#include "screen/device_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/typography.h"

asm(R"(
  .pushsection .rodata
  warpsan_checks_text: .incbin "checks.ptx"
  .byte 0
  warpsan_versions_text: .incbin "versions.ptx"
  .byte 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char warpsan_checks_text[];
extern "C" [[gnu::visibility("hidden")]] const char warpsan_versions_text[];

namespace warpsan::screen {
namespace {

constexpr unsigned kOldestVersion = 77;  // that has all that the checks use
constexpr std::string_view kEndOfHeader = ".address_size 64\n";

// The header names the version of our own nvcc, which the user's driver may not know.
std::string_view without_header(std::string_view text) {
  return text.substr(text.find(kEndOfHeader) + kEndOfHeader.size());
}

}  // namespace

std::string module_header(unsigned version, std::string_view target) {
  version = std::max(version, kOldestVersion);
  return fmt::format(".version {}.{}\n.target {}\n{}", version / 10, version % 10, target, kEndOfHeader);
}

// A function that other modules cannot see may be inlined, or dropped.
std::string_view checks_ptx() {
  static const auto* const text =
      new std::string(report::replace_all(without_header(warpsan_checks_text), ".visible .func", ".func"));
  return *text;
}

std::string versions_ptx() {
  return module_header(kOldestVersion, "sm_70") + std::string(without_header(warpsan_versions_text));
}

}  // namespace warpsan::screen
