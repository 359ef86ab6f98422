// Asynchronous copies, mbarriers, and the waits between the warps of a warpgroup or a cluster.
//
// A copy is made when it is issued, and gives its bytes to its mbarrier at once. Whether the program could
// have seen it any later is a question of order, which the checkers answer.
#pragma once

#include "machine/async/events.h"
#include "machine/ops/ops.h"

namespace warpsan::machine {

// Returns whether the lanes can go on; otherwise their path waits at a gate.
bool execute_async(Step& step, const lower::Op& op);
// Lets through the paths that were waiting for lanes that have just exited.
void resolve_gates(Step& step);
// `mbarrier.test_wait` and `try_wait`.
void test_mbarrier(Step& step, const lower::Op& op);
// The PTX ISA gives no meaning to what these lanes supply for a tensor-core product.
void refuse_product(const Step& step, LaneMask lanes, std::string problem);
// Before a `wgmma` has its result.
void issue_product(Step& step, const lower::Matrix& matrix);

}  // namespace warpsan::machine
