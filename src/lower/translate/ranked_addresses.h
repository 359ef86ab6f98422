// Shared addresses in a kernel whose blocks work in pairs.
//
// On hardware the top byte of a shared address is its block's rank, and code for pairs relies on that: it
// clears the lowest bit of that byte to name the even block. So in such a kernel the program sees *ranked*
// addresses. The machine's are relative to the running block (see kPeerShift), and each is converted where it
// is used.
#pragma once

#include "lower/translate/body.h"

namespace warpsan::lower {

// Whether the kernel, or any function that it could call, has a `.cta_group::2`.
bool works_in_pairs(const ptx::Module& module, const ptx::Function& kernel);

Reg own_rank(Builder& builder);

// Both do nothing in other kernels. The first is for the address of one of the block's own variables.
Words as_ranked(Body& body, Words address);
Words as_relative(Body& body, Words address, Space space);

}  // namespace warpsan::lower
