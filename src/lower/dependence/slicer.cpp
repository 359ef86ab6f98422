#include "lower/dependence/slicer.h"

#include <algorithm>

namespace warpsan::lower {

Slicer::Slicer(const Graph& graph, Variables variables)
    : graph_(graph), variables_(std::move(variables)), definitions_(graph.register_count()) {
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    for (const Instruction& instruction : graph.blocks[block].code) {
      for (const Reg reg : instruction.results) definitions_[reg].push_back({block, &instruction});
      if (!instruction.writes_memory()) continue;
      for (const u32 word : words_of(instruction)) stores_[word].push_back({block, &instruction});
    }
  }
}

bool Slicer::has_effect(const Instruction& instruction) const {
  if (instruction.writes_memory()) return !is_local(instruction);
  const Code code = instruction.code();
  return code == Code::kBarrier || code == Code::kAsync || code == Code::kAllocate || code == Code::kFree ||
         code == Code::kPrintf;
}

const Instruction* Slicer::definition_in_block(Node user, Reg reg) const {
  if (is_constant(reg)) return nullptr;
  const std::vector<Node>& all = definitions_[reg];
  const auto later = std::ranges::partition_point(all, [&](Node each) {
    return each.block != user.block ? each.block < user.block : each.instruction < user.instruction;
  });
  if (later == all.begin() || std::prev(later)->block != user.block) return nullptr;
  const Instruction* const last = std::prev(later)->instruction;
  return last->is_memory() && last->sources[kGuard] != kOne ? nullptr : last;
}

const std::vector<Node>& Slicer::stores_to(u32 word) const {
  static const std::vector<Node> none;
  const auto found = stores_.find(word);
  return found == stores_.end() ? none : found->second;
}

void Slice::add(Node node) {
  push(node);
  close();
}

void Slice::add_register(Reg reg) {
  push_register(reg);
  close();
}

void Slice::add_sources(Node user) {
  for (const Reg reg : user.instruction->sources) push_source(user, reg);
  close();
}

void Slice::add_controllers(BlockId block) {
  push_controllers(block);
  close();
}

void Slice::push(Node node) {
  slicer_.graph().budget.visit();
  if (rules_.region->contains(node.block) && seen_.insert(node.instruction).second) nodes_.push_back(node);
}

// `nodes` are in order of block. Returns whether any is in the region. It goes through whichever is shorter,
// since one register or word of the stack may be written in each of a kernel's loops.
bool Slice::push_within_region(const std::vector<Node>& nodes) {
  bool has_any = false;
  if (nodes.size() <= rules_.region->size()) {
    for (const Node node : nodes) {
      has_any = has_any || rules_.region->contains(node.block);
      push(node);
    }
    return has_any;
  }
  slicer_.graph().budget.visit(rules_.region->size());
  for (const auto& [block, branches] : *rules_.region) {
    auto node = std::ranges::lower_bound(nodes, block, {}, &Node::block);
    for (; node != nodes.end() && node->block == block; ++node) {
      has_any = true;
      push(*node);
    }
  }
  return has_any;
}

void Slice::push_register(Reg reg) {
  if (is_constant(reg) || registers_.contains(reg)) return;
  if (push_within_region(slicer_.definitions(reg))) registers_.insert(reg);
}

void Slice::push_source(Node user, Reg reg) {
  const Instruction* const only = rules_.skips_overwritten ? slicer_.definition_in_block(user, reg) : nullptr;
  if (only != nullptr) return push({user.block, only});
  push_register(reg);
}

void Slice::push_stores(const Instruction& load) {
  for (const u32 word : slicer_.words_of(load)) {
    if (words_.insert(word).second) push_within_region(slicer_.stores_to(word));
  }
}

void Slice::push_controllers(BlockId block) {
  for (const BlockId branch : rules_.region->at(block)) push(slicer_.terminator(branch));
}

bool Slice::passes(const Instruction& instruction) const {
  if (instruction.code() == Code::kBarrier) return rules_.passes_barriers;
  return rules_.passes_reads || !instruction.reads_memory();
}

void Slice::close() {
  for (; done_ < nodes_.size(); ++done_) {
    const auto [block, instruction] = nodes_[done_];
    if (rules_.follows_control) push_controllers(block);
    if (instruction->reads_memory()) push_stores(*instruction);
    if (!passes(*instruction)) continue;
    for (const Reg reg : instruction->sources) push_source({block, instruction}, reg);
  }
}

Slice::Users Slice::find_users() const {
  Users users;
  for (const auto [block, user] : nodes_) {
    if (rules_.follows_control) {
      for (const BlockId branch : rules_.region->at(block))
        users.of_branch[slicer_.terminator(branch).instruction].push_back(user);
    }
    if (user->reads_memory()) {
      for (const u32 word : slicer_.words_of(*user)) users.of_word[word].push_back(user);
    }
    if (!passes(*user)) continue;
    for (const Reg reg : user->sources) users.of_register[reg].push_back(user);
  }
  return users;
}

// The sources mark their dependents from the last to the first, and each list of users is gone through once.
Slice::Dependents Slice::depending_on(const std::function<bool(Node)>& is_source) const {
  std::vector<Node> sources;
  std::ranges::copy_if(nodes_, std::back_inserter(sources), is_source);
  std::ranges::sort(sources, std::greater(), [](Node node) { return node.instruction->pc; });

  Users users = find_users();
  Users::List work;
  const auto take = [&](Users::List& list) {
    std::ranges::copy(std::exchange(list, {}), std::back_inserter(work));
  };
  Dependents dependents;
  for (const Node source : sources) {
    for (work.push_back(source.instruction); !work.empty();) {
      const Instruction* const next = work.back();
      work.pop_back();
      if (!dependents.emplace(next, source.instruction->pc).second) continue;
      take(users.of_branch[next]);
      for (const Reg reg : next->results) take(users.of_register[reg]);
      if (!next->writes_memory()) continue;
      for (const u32 word : slicer_.words_of(*next)) take(users.of_word[word]);
    }
  }
  return dependents;
}

Controllers graph_controllers(const Graph& graph) {
  Edges edges = successors(graph);
  const auto fails = [&](BlockId block) { return graph.blocks[block].terminator().code() > Code::kExit; };
  for (std::vector<BlockId>& next : edges) std::erase_if(next, fails);
  Controllers result;
  for (std::vector<BlockId>& branches : controllers(edges, graph.budget))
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
  const Edges within = controllers(edges, graph.budget);
  Controllers result;
  for (u32 i = 0; i < blocks.size(); ++i) {
    std::vector<BlockId>& branches = result[blocks[i]];
    for (const u32 branch : within[i]) branches.push_back(blocks[branch]);
  }
  return result;
}

}  // namespace warpsan::lower
