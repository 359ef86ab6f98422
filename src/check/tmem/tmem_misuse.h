// The findings about tensor memory that are neither races nor hangs.
#pragma once

#include "check/diagnosis.h"
#include "check/findings.h"

namespace warpsan::check {

void report_tmem_misuse(const LaunchInfo& launch, const machine::TmemMisuse& event, Findings& findings);

}  // namespace warpsan::check
