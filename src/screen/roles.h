// What each PTX instruction means to the screen.
#pragma once

#include "ptx/syntax.h"
#include "screen/cell.h"

namespace warpsan::screen {

enum class Role : u8 {
  kNone,
  kAccess,  // a load, a store or an atomic that may reach global or shared memory
  kLocalAccess,
  kBarrier,      // of the whole block, with the id 0
  kWarpBarrier,  // for these two, the mask is the last operand
  kCollective,
  kCall,
  kReturn,
  kExit,
  kTrap,
  kTexture,
  // The screen does not follow these: named barriers, asynchronous copies, tensor cores, clusters, and any
  // other instruction with an address.
  kUndecided,
  kUnseenWrite,  // the same, and it may change global memory
};

struct Access {
  enum class Space : u8 { kGlobal, kShared, kGeneric };

  const ptx::Operand* address = nullptr;
  Space space = Space::kGeneric;
  Use use = kRead;
  u32 log_bytes = 0;
  bool is_strong = false;
  bool is_block_scoped = false;
  bool is_read_only = false;
};

bool has_modifier(const ptx::Instruction& instruction, std::string_view modifier);

Role role_of(const ptx::Instruction& instruction);
// Of a kAccess or a kLocalAccess.
Access access_of(const ptx::Instruction& instruction);

struct Call {
  const ptx::Operand* results = nullptr;  // this and the next are lists, or null
  const ptx::Operand* arguments = nullptr;
  std::string_view callee;  // empty if the call is indirect
};

Call call_of(const ptx::Instruction& instruction);

}  // namespace warpsan::screen
