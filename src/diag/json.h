// The JSON report, whose format docs/cli.md describes.
#pragma once

#include <string>

#include "diag/report.h"

namespace warpsan::diag {

// Bytes that are not UTF-8 become U+FFFD.
std::string render_json(const Report& report);

}  // namespace warpsan::diag
