#include "module/ptxas_input.h"

#include <fmt/format.h>

#include <charconv>

#include "report/typography.h"

namespace warpsan::module {

std::string in_ascii(std::string_view ptx) {
  std::string text;
  for (const char c : report::without_byte_order_mark(ptx)) {
    if (const auto byte = static_cast<u8>(c); byte >= 0x80) {
      text += fmt::format("\\{:03o}", byte);
    } else {
      text += c;
    }
  }
  return text;
}

std::string target_for(std::string_view ptx, u32 architecture) {
  constexpr std::string_view kPrefix = "sm_";
  const size_t start = ptx.find(kPrefix, ptx.find(".target"));
  if (start == std::string_view::npos) return fmt::format("sm_{}", architecture);
  const std::string_view target = ptx.substr(start, ptx.find_first_of(" \t\r\n,/", start) - start);
  u32 number = 0;
  const char* end = target.data() + target.size();
  const bool is_specific = std::from_chars(target.data() + kPrefix.size(), end, number).ptr != end;
  return is_specific || number > architecture ? std::string(target) : fmt::format("sm_{}", architecture);
}

}  // namespace warpsan::module
