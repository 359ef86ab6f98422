#include <algorithm>

#include "lower/passes.h"

namespace warpsan::lower {
namespace {

// The blocks from which a lane does nothing but return or trap.
std::vector<bool> find_dead_ends(const Graph& graph) {
  std::vector<bool> dead_end(graph.blocks.size());
  for (BlockId id = graph.blocks.size(); id-- > 0;) {
    const Block& block = graph.blocks[id];
    dead_end[id] =
        std::all_of(block.code.begin(), block.code.end() - 1, std::mem_fn(&Instruction::is_pure)) &&
        std::ranges::all_of(block.next, [&](BlockId next) { return dead_end[next]; });
  }
  return dead_end;
}

void swap_sides(Block& block) {
  auto branch = block.terminator().op.as<Branch>();
  branch.negated = !branch.negated;
  block.terminator().op.detail = std::bit_cast<u32>(branch);
  std::swap(block.next[0], block.next[1]);
}

// Puts a dead end on the taken side, and otherwise the following block on the other.
void orient_branch(Block& block, BlockId id, const std::vector<bool>& dead_end) {
  if (dead_end[block.next[0]] == dead_end[block.next[1]] ? block.next[0] == id + 1
                                                         : dead_end[block.next[1]]) {
    swap_sides(block);
  }
  auto branch = block.terminator().op.as<Branch>();
  branch.to_dead_end = dead_end[block.next[0]];
  block.terminator().op.detail = std::bit_cast<u32>(branch);
}

void prepend(Block& block, Code code, u32 detail) {
  const Origin origin = block.code.front().origin;
  block.code.insert(block.code.begin(), {.op = {.code = code, .detail = detail}, .origin = origin});
}

}  // namespace

Layout lay_out(Graph& graph) {
  const std::vector<bool> dead_end = find_dead_ends(graph);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    if (graph.blocks[id].next.size() == 2) orient_branch(graph.blocks[id], id, dead_end);
  }

  Edges edges = successors(graph);
  Layout layout{.cycles = nested_cycles(edges)};
  for (u32 loop = 0; loop < layout.cycles.size(); ++loop) {
    prepend(graph.blocks[layout.cycles[loop].nodes[0]], Code::kLoopHead, loop);
  }

  for (std::vector<BlockId>& next : edges) std::erase_if(next, [&](BlockId id) { return dead_end[id]; });
  layout.joins = post_dominators(edges);
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    BlockId& join = layout.joins[id];
    if (edges[id].size() < 2) join = kNone;
    if (join == kNone || graph.blocks[join].code.front().code() == Code::kJoin) continue;
    prepend(graph.blocks[join], Code::kJoin, 0);
  }

  // A jump to the following block takes no position; a branch needs a jump after it otherwise.
  Pc pc = 0;
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    Block& block = graph.blocks[id];
    for (Instruction& instruction : block.code) instruction.pc = pc++;
    const bool falls_through = !block.next.empty() && block.next.back() == id + 1;
    if (block.next.size() == 1 && falls_through) --pc;
    if (block.next.size() == 2 && !falls_through) ++pc;
  }
  return layout;
}

}  // namespace warpsan::lower
