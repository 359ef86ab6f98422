#include "lower/dependence/slicer.h"

#include <algorithm>
#include <unordered_map>

namespace warpsan::lower {

Slicer::Slicer(const Graph& graph) : graph_(graph), definitions_(graph.register_count()) {
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    for (const Instruction& instruction : graph.blocks[block].code) {
      for (const Reg reg : instruction.results) definitions_[reg].push_back({block, &instruction});
      const std::optional<u32> address = local_address(instruction);
      if (!address || !instruction.writes_memory()) continue;
      for (u32 byte = 0; byte < graph.access(instruction).bytes(); byte += 4) {
        local_stores_[(*address + byte) / 4].push_back({block, &instruction});
      }
    }
  }
}

std::optional<u32> Slicer::local_address(const Instruction& instruction) const {
  if (!instruction.is_memory() || graph_.access(instruction).space != Space::kLocal) return std::nullopt;
  const std::optional<u32> base = graph_.literal_value(instruction.sources[kAddressLow]);
  return base ? std::optional(*base + instruction.op.offset) : std::nullopt;
}

std::vector<Node> Slicer::local_stores(const Instruction& load) const {
  std::vector<Node> stores;
  const std::optional<u32> address = local_address(load);
  if (!address || !load.reads_memory()) return stores;
  for (u32 byte = 0; byte < graph_.access(load).bytes(); byte += 4) {
    const auto found = local_stores_.find((*address + byte) / 4);
    if (found != local_stores_.end()) stores.insert(stores.end(), found->second.begin(), found->second.end());
  }
  return stores;
}

void Slice::add(Node node) {
  push(node);
  close();
}

void Slice::add_register(Reg reg) {
  push_register(reg);
  close();
}

void Slice::add_controllers(BlockId block) {
  push_controllers(block);
  close();
}

void Slice::push(Node node) {
  if (rules_.region->contains(node.block) && seen_.insert(node.instruction).second) nodes_.push_back(node);
}

void Slice::push_register(Reg reg) {
  if (is_constant(reg) || registers_.contains(reg)) return;
  for (const Node definition : slicer_.definitions(reg)) {
    if (rules_.region->contains(definition.block)) registers_.insert(reg);
    push(definition);
  }
}

void Slice::push_controllers(BlockId block) {
  for (const BlockId branch : rules_.region->at(block)) push(slicer_.terminator(branch));
}

bool Slice::passes(const Instruction& instruction) const {
  if (instruction.role == Role::kCompare) return rules_.passes_comparisons;
  return rules_.passes_reads || !(instruction.reads_memory() || instruction.code() == Code::kBarrier);
}

void Slice::close() {
  for (; done_ < nodes_.size(); ++done_) {
    const auto [block, instruction] = nodes_[done_];
    if (rules_.follows_control) push_controllers(block);
    for (const Node store : slicer_.local_stores(*instruction)) push(store);
    if (!passes(*instruction)) continue;
    for (const Reg reg : instruction->sources) push_register(reg);
  }
}

std::unordered_set<const Instruction*> Slice::depending_on(const std::function<bool(Node)>& is_source) const {
  std::unordered_map<const Instruction*, std::vector<const Instruction*>> users;
  std::unordered_map<Reg, std::vector<const Instruction*>> readers;
  std::vector<const Instruction*> work;
  for (const Node node : nodes_) {
    const Instruction* const user = node.instruction;
    if (is_source(node)) work.push_back(user);
    for (const BlockId branch : rules_.region->at(node.block)) {
      if (rules_.follows_control) users[slicer_.terminator(branch).instruction].push_back(user);
    }
    for (const Node store : slicer_.local_stores(*user)) users[store.instruction].push_back(user);
    for (const Reg reg : user->sources) {
      if (passes(*user)) readers[reg].push_back(user);
    }
  }
  std::unordered_set<const Instruction*> depending;
  while (!work.empty()) {
    const Instruction* const next = work.back();
    work.pop_back();
    if (!depending.insert(next).second) continue;
    std::ranges::copy(users[next], std::back_inserter(work));
    for (const Reg reg : next->results)
      std::ranges::copy(std::exchange(readers[reg], {}), std::back_inserter(work));
  }
  return depending;
}

Controllers graph_controllers(const Graph& graph) {
  Edges edges = successors(graph);
  const auto fails = [&](BlockId block) { return graph.blocks[block].terminator().code() > Code::kExit; };
  for (std::vector<BlockId>& next : edges) std::erase_if(next, fails);
  Controllers result;
  for (std::vector<BlockId>& branches : controllers(edges))
    result.emplace(result.size(), std::move(branches));
  return result;
}

Controllers cycle_controllers(const Graph& graph, const Cycle& cycle) {
  // Going back to the head and leaving both lead to one more node, the end of the pass.
  const std::vector<BlockId>& blocks = cycle.nodes;
  Edges edges(blocks.size() + 1);
  for (u32 i = 0; i < blocks.size(); ++i) {
    for (const BlockId next : graph.blocks[blocks[i]].next) {
      const auto found = std::ranges::lower_bound(blocks, next);
      const bool stays = found != blocks.begin() && found != blocks.end() && *found == next;
      edges[i].push_back(stays ? found - blocks.begin() : blocks.size());
    }
  }
  const Edges within = controllers(edges);
  Controllers result;
  for (u32 i = 0; i < blocks.size(); ++i) {
    std::vector<BlockId>& branches = result[blocks[i]];
    for (const u32 branch : within[i]) branches.push_back(blocks[branch]);
  }
  return result;
}

}  // namespace warpsan::lower
