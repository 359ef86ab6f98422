#pragma once

#include "check/finding_key.h"
#include "report/diagnostic.h"

namespace warpsan::check {

// A finding that no longer refers to any checker's state, and so can be added later.
struct PreparedFinding {
  FindingKey key;
  u32 rank = 0;
  report::Finding finding;
};

}  // namespace warpsan::check
