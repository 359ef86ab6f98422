// What the translations of asynchronous instructions share.
#pragma once

#include "lower/translate/instructions.h"

namespace warpsan::lower {

// A state space as an instruction names it.
struct NamedSpace {
  Space space = Space::kGeneric;
  bool stays_in_block = false;
};

// In the order written: a copy names its target's first.
std::vector<NamedSpace> take_spaces(Statement& statement);
// For an instruction with one address.
NamedSpace take_named_space(Statement& statement);
// Both halves. Further elements in the brackets are left to the caller.
Words generic_address(Body& body, const ptx::Operand& operand, Space space);
// Whether it is in a register of 32 bits.
bool is_short_address(const Body& body, const ptx::Operand& address);
u32 immediate(const Statement& statement, size_t operand);

// One kAsync operation as it is put together.
class AsyncBuilder {
 public:
  AsyncBuilder(Body& body, Async async);

  Async op;

  void set(Async::Operand position, const Words& words);
  void add_values(const Words& words) { sources_.insert(sources_.end(), words.begin(), words.end()); }
  void set_mbarrier(const ptx::Operand& address, NamedSpace space);
  // Returns its index.
  u32 add_access(Access access, NamedSpace space);
  // One for each size of piece up to `widest`, if the space may be global.
  u32 add_pieces(Access access, NamedSpace space, u32 widest);
  void emit(Words results = {});

 private:
  Body& body_;
  Words sources_;
};

}  // namespace warpsan::lower
