// Finds the loads that hardware must have finished before their block signals to others.
//
// A barrier alone does not wait for a load, but an instruction that needs its value does, and a store or a
// collective cannot move across a barrier.
#pragma once

#include "lower/dependence/slicer.h"

namespace warpsan::lower {

// Only a kernel that polls can make use of this, so polls have to be marked already.
void mark_consumed_loads(Graph& graph, const Slicer& slicer, const Controllers& whole_graph);

}  // namespace warpsan::lower
