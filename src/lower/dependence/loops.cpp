// A loop's slice holds what its exits depend on, and what decides where it writes and whom it meets at a
// barrier or a collective. If that repeats, then so does all that other threads can see of the loop, but for
// the values that it writes. Those have a second slice, since a try counter may be among them.
#include "lower/dependence/loops.h"

#include <algorithm>

namespace warpsan::lower {
namespace {

template <typename Predicate>
std::vector<Pc> positions_where(const std::vector<Node>& nodes, const Predicate& predicate) {
  std::vector<Pc> positions;
  for (const Node node : nodes) {
    if (std::invoke(predicate, *node.instruction)) positions.push_back(node.instruction->pc);
  }
  std::ranges::sort(positions);
  return positions;
}

std::vector<Node> nodes_of(const Graph& graph, const Cycle& cycle) {
  std::vector<Node> nodes;
  for (const BlockId block : cycle.nodes) {
    for (const Instruction& instruction : graph.blocks[block].code) nodes.push_back({block, &instruction});
  }
  graph.budget.visit(nodes.size());
  return nodes;
}

void add_visible_effects(Slice& slice, const Slicer& slicer, const std::vector<Node>& body) {
  for (const Node node : body) {
    const Instruction& instruction = *node.instruction;
    if (instruction.code() == Code::kBarrier || instruction.code() == Code::kCollective) slice.add(node);
    const bool is_async = instruction.code() == Code::kAsync;
    if (!is_async && (!instruction.writes_memory() || slicer.is_local(instruction))) continue;
    slice.add_controllers(node.block);
    const size_t operands = is_async ? instruction.sources.size() : kFirstValue;
    for (u32 source = 0; source < operands; ++source) slice.add_register(instruction.sources[source]);
  }
}

std::vector<Reg> live_registers(const Slice& slice, const Liveness& liveness, BlockId head) {
  std::vector<Reg> live;
  std::ranges::copy_if(slice.registers(), std::back_inserter(live),
                       [&](Reg reg) { return liveness.is_live_in(head, reg); });
  return live;
}

bool reads_clock(const Slice& slice) {
  return !positions_where(slice.nodes(), &Instruction::reads_clock).empty();
}

// The writes that depend on more than the slice: on memory, a clock, or a register from an earlier pass.
std::vector<Node> unsteady_writes(const Slicer& slicer, const Controllers& region, const Slice& slice,
                                  std::vector<Node> body, const std::function<bool(Reg)>& is_carried) {
  std::erase_if(body, [&](Node node) {
    return !node.instruction->writes_memory() || slice.contains(*node.instruction);
  });
  Slice inputs(slicer, {.region = &region});
  for (const Node write : body) inputs.add(write);
  const auto unsteady = inputs.depending_on([&](Node node) {
    const Instruction& input = *node.instruction;
    return !slice.contains(input) &&
           (input.reads_memory() || input.reads_clock() || std::ranges::any_of(input.results, is_carried));
  });
  std::erase_if(body, [&](Node write) { return !unsteady.contains(write.instruction); });
  return body;
}

// For a loop that reads nothing: its branch, and the load that its condition came from.
void find_hoisted_load(Loop& loop, const Slicer& slicer, const Controllers& whole_graph,
                       const Slice::Dependents& loads, const Cycle& cycle, std::vector<Node> branches) {
  for (const BlockId block : whole_graph.at(cycle.nodes[0])) {
    if (!std::ranges::binary_search(cycle.nodes, block)) branches.push_back(slicer.terminator(block));
  }
  if (branches.empty()) return;
  loop.site = branches[0].instruction->pc;
  if (const auto load = loads.find(branches[0].instruction); load != loads.end())
    loop.hoisted_load = load->second;
}

}  // namespace

std::vector<Node> exits_of(const Slicer& slicer, const Controllers& cycle) {
  std::vector<Node> exits;
  for (const auto& entry : cycle) {
    const auto leaves = [&](BlockId next) { return !cycle.contains(next); };
    if (std::ranges::any_of(slicer.graph().blocks[entry.first].next, leaves)) {
      exits.push_back(slicer.terminator(entry.first));
    }
  }
  return exits;
}

Slice::Dependents loads_behind_branches(const Slicer& slicer, const Controllers& whole_graph) {
  const Graph& graph = slicer.graph();
  Slice conditions(
      slicer,
      {.region = &whole_graph, .follows_control = false, .passes_reads = false, .passes_barriers = false});
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    if (graph.blocks[block].next.size() > 1) conditions.add(slicer.terminator(block));
  }
  return conditions.depending_on([&](Node node) {
    if (node.instruction->code() != Code::kLoad) return false;
    const Access& access = graph.access(*node.instruction);
    return !access.is_strong() && access.space != Space::kLocal;
  });
}

LoopSlice slice_loop(const Slicer& slicer, const Liveness& liveness, const Controllers& whole_graph,
                     const Slice::Dependents& loads, const Cycle& cycle) {
  const Graph& graph = slicer.graph();
  const BlockId head = cycle.nodes[0];
  const Controllers region = cycle_controllers(graph, cycle);
  const std::vector<Node> body = nodes_of(graph, cycle);
  const std::vector<Node> exits = exits_of(slicer, region);
  const auto is_strong_read = [&](const Instruction& instruction) {
    return graph.is_strong_read(instruction);
  };

  Loop loop{.head = std::ranges::find(graph.blocks[head].code, Code::kLoopHead, &Instruction::code)->pc,
            .parent = cycle.parent};
  Slice slice(slicer, {.region = &region});
  for (const Node exit : exits) slice.add(exit);
  std::vector<Pc> waits_on = positions_where(slice.nodes(), is_strong_read);
  loop.polls = !waits_on.empty();
  loop.timed = reads_clock(slice);
  if (waits_on.empty()) waits_on = positions_where(slice.nodes(), &Instruction::reads_memory);
  loop.site = waits_on.empty() ? loop.head : waits_on[0];
  if (waits_on.empty()) find_hoisted_load(loop, slicer, whole_graph, loads, cycle, exits);

  add_visible_effects(slice, slicer, body);
  loop.slice_is_timed = reads_clock(slice);
  loop.slice_reads = positions_where(slice.nodes(), &Instruction::reads_memory);
  loop.has_barrier =
      std::ranges::any_of(body, [](Node node) { return node.instruction->code() == Code::kBarrier; });
  for (const Node node : body) {
    if (node.instruction->code() != Code::kJump) loop.last = std::max(loop.last, node.instruction->pc);
  }

  Slice values(slicer, {.region = &region});
  for (const Node node : unsteady_writes(slicer, region, slice, body,
                                         [&](Reg reg) { return liveness.is_live_in(head, reg); })) {
    loop.unsteady_writes.push_back(node.instruction->pc);
    values.add(node);
  }
  loop.value_reads = positions_where(values.nodes(), &Instruction::reads_memory);
  loop.values_timed = reads_clock(values);
  return {.loop = std::move(loop),
          .slice = live_registers(slice, liveness, head),
          .values = live_registers(values, liveness, head)};
}

}  // namespace warpsan::lower
