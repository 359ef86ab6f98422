// The names by which reports and suppression files know the kinds of race. Once released, they do not change.
#pragma once

#include <string_view>

#include "report/diagnosis/conflict.h"

namespace warpsan::report {

std::string_view name_of(Conflict conflict);
// One of kExtents.
std::string_view name_of(Relation relation);

}  // namespace warpsan::report
