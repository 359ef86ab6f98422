#pragma once

#include "lower/dependence/slicer.h"

namespace warpsan::lower {

// What a read's value is used for decides what a race on it means. docs/rulebook.md has the classes.
void classify_reads(Graph& graph, const Controllers& whole_graph, const std::vector<Cycle>& cycles);

}  // namespace warpsan::lower
