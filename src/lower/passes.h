// The passes from a translated graph to a program, in the order in which they run.
#pragma once

#include <vector>

#include "lower/flow.h"
#include "lower/ir.h"

namespace warpsan::lower {

// Skips blocks that only jump, merges straight runs, drops unreachable blocks, and numbers the rest in
// reverse postorder.
void tidy_blocks(Graph& graph);

// With debug information, gives accesses the bounds of the member or the local variable that they index.
void find_member_bounds(Graph& graph);

// Folds constants, forwards copies, and drops computations whose results nothing reads.
void simplify(Graph& graph);

// Puts a check before each operation that may read the result of a `wgmma` in flight.
void watch_accumulators(Graph& graph);

// Finds the weak loads whose values some lanes throw away, and moves their checks to where that is known.
void defer_speculative_loads(Graph& graph);

// The same for values that are thrown away in a later block, or in local memory.
void hold_undecided_loads(Graph& graph);

// Marks where lanes rejoin and where loops begin, and gives every operation its position.
struct Layout {
  std::vector<Cycle> cycles;
  std::vector<BlockId> joins;  // for each block that branches or calls
};
Layout lay_out(Graph& graph);

// Fills in Program::load_uses.
void find_load_uses(Graph& graph);

// A Loop whose registers have no slots yet.
struct LoopSlice {
  Loop loop;
  std::vector<Reg> slice;
  std::vector<Reg> values;
};
// Finds what each loop's exits depend on, and what the values of reads are used for.
std::vector<LoopSlice> analyse_dependences(Graph& graph, const Layout& layout);

// Gives registers their slots and writes the program's operations. Fails if there are too many slots.
void assemble(const Graph& graph, const Layout& layout, std::vector<LoopSlice> loops);

}  // namespace warpsan::lower
