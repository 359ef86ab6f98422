// From a kernel's syntax tree, and those of the functions that it calls, to one graph.
#pragma once

#include <deque>

#include "lower/translate/body.h"
#include "lower/translate/symbols.h"

namespace warpsan::lower {

// The one body of a function that cannot be inlined. Its callers fill these registers and jump to it.
struct Routine {
  const ptx::Function* function = nullptr;
  std::vector<Words> parameters;
  std::vector<Words> results;
  Reg stack = 0;
  Reg return_id = 0;  // an index into Translation::calls
  BlockId entry = 0;
  BlockId exit = 0;
  // The registers of its body, which a deeper call of it overwrites.
  Reg first_register = 0;
  Reg end_register = 0;
};

// Until the calls are linked, `before` falls through to `after`.
struct RoutineCall {
  const Routine* caller = nullptr;  // null for the kernel
  const Routine* callee = nullptr;
  std::vector<Words> arguments;
  StackPlace stack;
  BlockId before = 0;
  BlockId after = 0;
  Origin origin;
};

struct Translation {
  Translation(Graph& graph, const VariableAddresses& addresses)
      : builder(graph), symbols(builder, addresses) {}

  const Routine& routine_for(const ptx::Function& function);

  Builder builder;
  Symbols symbols;
  std::deque<Routine> routines;
  std::map<const ptx::Function*, size_t> routine_numbers;
  std::vector<RoutineCall> calls;
  const Routine* current = nullptr;
  bool has_ranked_addresses = false;  // see ranked_addresses.h
  u64 instructions = 0;               // translated so far
};

// How many registers a `.reg` or `.param` operand of the function takes.
u32 word_count(const ptx::Function& function, const ptx::Operand& operand);

void translate(Graph& graph, const ptx::Function& kernel, const VariableAddresses& addresses);

// Turns each RoutineCall into jumps, with code to save the caller's registers on its stack.
void link_calls(Translation& translation);

}  // namespace warpsan::lower
