// The JSON report, whose format docs/reports.md describes.
#pragma once

#include <string>

#include "report/report.h"

namespace warpsan::report {

inline constexpr u64 kJsonFormat = 1;

enum class JsonLayout : u8 { kIndented, kOneLine };

// Bytes that are not UTF-8 become U+FFFD.
std::string render_json(const Report& report, JsonLayout layout = JsonLayout::kIndented);

}  // namespace warpsan::report
