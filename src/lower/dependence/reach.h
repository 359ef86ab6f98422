// Which instructions lie on the paths from some instructions up to others.
#pragma once

#include <unordered_set>

#include "lower/flow.h"

namespace warpsan::lower {

using Marked = std::unordered_set<const Instruction*>;

enum class Direction : u8 { kForward, kBackward };

// What can be reached from an instruction that `starts`, along `edges`, up to one that `stops`.
template <typename Starts, typename Stops>
Marked reached(const Graph& graph, const Edges& edges, Direction direction, const Starts& starts,
               const Stops& stops) {
  Marked marked;
  std::vector<bool> is_entered(graph.blocks.size());
  std::vector<BlockId> work;
  const auto pass_through = [&](BlockId block, bool is_on) {
    const std::vector<Instruction>& code = graph.blocks[block].code;
    for (size_t done = 0; done < code.size(); ++done) {
      const Instruction& instruction = code[direction == Direction::kForward ? done : code.size() - 1 - done];
      if (is_on) marked.insert(&instruction);
      is_on = starts(instruction) || (is_on && !stops(instruction));
    }
    for (const BlockId next : edges[block]) {
      if (!is_on || is_entered[next]) continue;
      is_entered[next] = true;
      work.push_back(next);
    }
  };
  for (BlockId block = 0; block < graph.blocks.size(); ++block) pass_through(block, false);
  while (!work.empty()) {
    const BlockId block = work.back();
    work.pop_back();
    pass_through(block, true);
  }
  return marked;
}

}  // namespace warpsan::lower
