// A kernel's registers. PTX does not fix how many it takes, and finding out can take seconds.
#pragma once

#include "support/integers.h"

namespace warpsan::machine {

inline constexpr u32 kMostRegisters = 255;  // of one thread
inline constexpr u32 kRegisterUnit = 8;     // a thread is given a multiple of this

struct RegisterUse {
  u32 count = 0;               // for each thread; 0 limits nothing
  bool is_adjustable = false;  // its machine code has `setmaxnreg`, which the assembler may leave out
};

class RegisterSource {
 public:
  virtual ~RegisterSource() = default;

  // The count is no higher than this. It costs nothing.
  virtual u32 upper_bound() const = 0;
  // For when the course of a launch depends on the answer. Any thread may call it.
  virtual RegisterUse require() = 0;
};

}  // namespace warpsan::machine
