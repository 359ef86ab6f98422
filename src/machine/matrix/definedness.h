// How undefined bits pass through the tensor-core instructions. Lanes that take no part give undefined ones.
#pragma once

#include "machine/state.h"

namespace warpsan::machine {

// Each gives the taints of the results, or none at all if they are wholly defined.

// Every bit keeps its own.
std::vector<LaneTaints> permuted_taints(Step& step, const lower::Matrix& matrix);
// An element is undefined if anything in its row of A or its column of B is, or its part of C if that is
// read. A line's metadata and scale factors count as part of it.
std::vector<LaneTaints> product_taints(Step& step, const lower::Matrix& matrix, bool adds_c);

}  // namespace warpsan::machine
