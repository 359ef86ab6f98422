// Why an access does not follow the end of an async operation, or an async operation an access, and what
// would make it.
#pragma once

#include "check/async/async_state.h"
#include "check/cause/causes.h"

namespace warpsan::check {

void explain_unordered(const LaunchInfo& launch, const Mbarriers& mbarriers, const Race& race,
                       report::Finding& finding);
// For a product that its own warp has not waited for by the operation at `near`.
void explain_pending_product(const LaunchInfo& launch, const Groups::Products::Issue& issue,
                             const Groups::Products& products, Pc near, report::Finding& finding);

report::Finding diagnose_early_read(const LaunchInfo& launch, const Where& where,
                                    const Groups::Products::Issue& issue, const Groups::Products& products);

}  // namespace warpsan::check
