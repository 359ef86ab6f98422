// Whether the threads of a block have one value in a register. Only what it is computed from is looked at,
// and not the branches that lead there, so this serves to class accesses and never to prove anything.
#pragma once

#include "lower/dependence/reads.h"

namespace warpsan::lower {

enum class Uniformity : u8 {
  kVaries,    // it comes from the thread's index, or from an atomic
  kEachPass,  // it comes from a variable that is assigned more than once, such as a loop's counter
  kAlways,
};

Uniformity uniformity_of(const Reads& reads, Reg reg);

}  // namespace warpsan::lower
