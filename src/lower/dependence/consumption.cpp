#include "lower/dependence/consumption.h"

#include <algorithm>

#include "lower/dependence/reach.h"

namespace warpsan::lower {
namespace {

bool is_block_barrier(const Instruction& instruction) {
  return instruction.code() == Code::kBarrier && !instruction.op.as<Barrier>().has_count;
}

// What some thread may execute after the barrier that leads to a signal.
Marked too_late(const Graph& graph, const Edges& forward) {
  const auto never = [](const Instruction&) { return false; };
  const Marked after_barrier = reached(graph, forward, Direction::kForward, is_block_barrier, never);
  const auto is_signal = [&](const Instruction& instruction) {
    return instruction.writes_memory() && graph.access(instruction).is_strong() &&
           graph.access(instruction).may_be_global() && after_barrier.contains(&instruction);
  };
  const Marked leading = reached(graph, reversed(forward), Direction::kBackward, is_signal, is_block_barrier);
  const auto is_leading_barrier = [&](const Instruction& instruction) {
    return is_block_barrier(instruction) && leading.contains(&instruction);
  };
  return reached(graph, forward, Direction::kForward, is_leading_barrier, never);
}

bool needs_its_sources(const Graph& graph, const Instruction& instruction) {
  return instruction.code() == Code::kCollective || instruction.code() == Code::kMatrix ||
         (instruction.code() == Code::kStore && graph.access(instruction).space != Space::kLocal);
}

bool always_leads_to(Node from, Node to, const std::vector<u32>& post_dominator, Budget& budget) {
  if (from.block == to.block) return from.instruction < to.instruction;
  u32 block = from.block;
  for (; block != kNone && block != to.block; block = post_dominator[block]) budget.take_steps(1);
  return block == to.block;
}

}  // namespace

void mark_consumed_loads(Graph& graph, const Slicer& slicer, const Controllers& whole_graph) {
  if (std::ranges::none_of(graph.program.accesses, [](const Access& access) { return access.use.is_poll; }))
    return;
  const Edges forward = successors(graph);
  const Marked late = too_late(graph, forward);
  if (late.empty()) return;

  const std::vector<u32> post_dominator = post_dominators(forward, graph.budget);
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    Slice needed(
        slicer,
        {.region = &whole_graph, .follows_control = false, .passes_reads = false, .passes_barriers = false});
    Node last_consumer{block};
    for (const Instruction& instruction : graph.blocks[block].code) {
      if (!needs_its_sources(graph, instruction) || late.contains(&instruction)) continue;
      for (const Reg reg : instruction.sources) needed.add_register(reg);
      last_consumer.instruction = &instruction;
    }
    for (const Node node : needed.nodes()) {
      if (node.instruction->code() != Code::kLoad ||
          !always_leads_to(node, last_consumer, post_dominator, graph.budget))
        continue;
      Access& access = graph.access(*node.instruction);
      access.use.is_consumed = !access.is_strong() && access.may_be_global();
      graph.program.has_consumed_loads |= access.use.is_consumed;
    }
  }
}

}  // namespace warpsan::lower
