// The x86-64 instruction at which a thread has faulted: which bytes it touches, and how to run it on others.
#pragma once

#include <ucontext.h>

#include <span>

#include "host/range.h"

namespace warpsan::host {

struct Instruction {
  enum class Form : u8 {
    kOperand,  // it has one operand in memory, which `relocate` can move
    kCopy,     // `rep movs`, upwards
    kFill,     // `rep stos`, upwards
    kOther,    // such as a gather or a call; only the address of the fault is known
  };

  static constexpr u32 kWidestOperand = 64;

  Form form = Form::kOther;
  std::span<const u8> code;
  u32 element_bytes = 1;  // of a copy or a fill

  // The rest is for kOperand.
  Range operand;
  bool reads = false;
  bool writes = false;
  bool is_atomic = false;
  bool adds = false;
  // It may need less than its operand: it has a mask, or belongs to a routine that reads past a string's end.
  bool is_inexact = false;
  u32 addressing_begin = 0;  // the ModR/M byte, and the end of the displacement
  u32 addressing_end = 0;

  // Writes a copy with its operand at another address, less than 2 GB away. Returns the copy's end.
  u8* relocate(u8* to, const u8* new_operand) const;
};

Instruction decode(const mcontext_t& registers);

// Whether the code belongs to the C library.
bool is_in_c_library(u64 code);

}  // namespace warpsan::host
