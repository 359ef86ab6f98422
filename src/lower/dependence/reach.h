// Which instructions lie on the paths from some instructions up to others.
#pragma once

#include <algorithm>
#include <unordered_set>

#include "lower/dependence/slicer.h"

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

// The same for a few instructions, at a cost that does not grow with the length of the blocks. The paths end
// short of `stop`.
class Reach {
 public:
  Reach(const Graph& graph, const Edges& edges, Direction direction, std::vector<Node> starts, Node stop)
      : direction_(direction), starts_(std::move(starts)), stop_(stop), is_entered_(graph.blocks.size()) {
    std::vector<BlockId> work;
    for (const Node start : starts_) {
      if (!precedes(start, stop_)) work.push_back(start.block);
    }
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      graph.budget.take_steps(1);
      for (const BlockId next : edges[block]) {
        if (!is_entered_[next] && next != stop_.block) work.push_back(next);
        is_entered_[next] = true;
      }
    }
  }

  bool contains(Node node) const {
    if (node.instruction == stop_.instruction) return false;
    if (is_entered_[node.block] && !precedes(stop_, node)) return true;
    return std::ranges::any_of(starts_, [&](Node start) {
      return precedes(start, node) && !(precedes(start, stop_) && precedes(stop_, node));
    });
  }

 private:
  // Within one block.
  bool precedes(Node a, Node b) const {
    return a.block == b.block && (direction_ == Direction::kForward ? a.instruction < b.instruction
                                                                    : a.instruction > b.instruction);
  }

  Direction direction_;
  std::vector<Node> starts_;
  Node stop_;
  std::vector<bool> is_entered_;  // by block
};

}  // namespace warpsan::lower
