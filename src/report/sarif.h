// The report as SARIF 2.1.0, for code-scanning services and editors.
#pragma once

#include <string>

#include "report/report.h"

namespace warpsan::report {

std::string render_sarif(const Report& report, std::string_view version);

}  // namespace warpsan::report
