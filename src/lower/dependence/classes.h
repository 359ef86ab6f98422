#pragma once

#include "lower/dependence/slicer.h"

namespace warpsan::lower {

// Marks polls, the classes of volatile loads, guesses, and the retries of CAS loops.
void classify_reads(Graph& graph, const Slicer& slicer, const Controllers& whole_graph,
                    const std::vector<Cycle>& cycles);

}  // namespace warpsan::lower
