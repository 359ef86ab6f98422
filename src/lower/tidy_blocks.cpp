#include <algorithm>

#include "lower/passes.h"

namespace warpsan::lower {
namespace {

bool only_jumps(const Block& block) { return block.code.size() == 1 && block.code[0].code() == Code::kJump; }

void skip_jumps(Graph& graph) {
  constexpr u32 kLongestChain = 16;  // an empty loop is a chain with no end
  for (Block& block : graph.blocks) {
    for (BlockId& next : block.next) {
      for (u32 hops = 0; hops < kLongestChain && only_jumps(graph.blocks[next]); ++hops) {
        next = graph.blocks[next].next[0];
      }
    }
  }
}

void renumber(Graph& graph) {
  const std::vector<BlockId> order = reverse_postorder(successors(graph), 0);
  std::vector<BlockId> new_id(graph.blocks.size());
  for (BlockId id = 0; id < order.size(); ++id) new_id[order[id]] = id;
  std::vector<Block> blocks;
  for (const BlockId old_id : order) {
    blocks.push_back(std::move(graph.blocks[old_id]));
    for (BlockId& next : blocks.back().next) next = new_id[next];
  }
  graph.blocks = std::move(blocks);
}

void merge_runs(Graph& graph) {
  const Edges predecessors = reversed(successors(graph));
  for (BlockId id = 0; id < graph.blocks.size(); ++id) {
    Block& block = graph.blocks[id];
    while (block.next.size() == 1 && block.next[0] != id && predecessors[block.next[0]].size() == 1) {
      Block tail = std::exchange(graph.blocks[block.next[0]], {});
      block.code.pop_back();
      std::ranges::move(tail.code, std::back_inserter(block.code));
      block.next = tail.next;
      block.weight += tail.weight;
    }
  }
}

}  // namespace

void tidy_blocks(Graph& graph) {
  skip_jumps(graph);
  renumber(graph);
  merge_runs(graph);
  renumber(graph);
}

}  // namespace warpsan::lower
