// Adds notes and help to a finding.
#pragma once

#include <fmt/format.h>

#include "check/describe.h"

namespace warpsan::check {

struct Words {
  const LaunchInfo& launch;
  Pc near;  // the operation whose file goes without saying
  report::Finding& finding;

  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) const {
    finding.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void help(fmt::format_string<Args...> format, Args&&... args) const {
    finding.help.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  std::string line(Pc pc) const { return launch.line_of(pc, near); }
};

}  // namespace warpsan::check
