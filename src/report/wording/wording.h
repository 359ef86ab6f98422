// Puts what the checkers find into words. This is all that they see of the wording.
#pragma once

#include "report/diagnostic.h"

namespace warpsan::report {

struct Diagnosis;

// Names and stacks are looked up lazily, so only one thread may call it at a time.
Finding word(const Diagnosis& diagnosis);

Gap too_many_findings(size_t limit);

}  // namespace warpsan::report
