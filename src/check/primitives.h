#pragma once

#include <fmt/core.h>

#include "report/diagnostic.h"

namespace warpsan::check {

// After the repairs by hand, names the part of our library that makes the same repair.
inline void suggest_primitive(report::Finding& finding, std::string_view name) {
  finding.help.push_back(
      fmt::format("{}use `warpsan::{}` from `<warpsan/sync.cuh>`", finding.help.empty() ? "" : "or ", name));
}

}  // namespace warpsan::check
