// Backward slices: the instructions that some instructions depend on.
//
// A register depends on all its definitions. That is as exact as SSA, since nvcc gives a register several
// only where SSA would have a phi. Some variables in memory are followed like registers: see variables.h.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lower/dependence/variables.h"
#include "lower/flow.h"

namespace warpsan::lower {

struct Node {
  BlockId block = 0;
  const Instruction* instruction = nullptr;
};

class Slicer {
 public:
  Slicer(const Graph& graph, Variables variables);

  const Graph& graph() const { return graph_; }
  const std::vector<Node>& definitions(Reg reg) const { return definitions_[reg]; }
  // The one that `user` gets its value from, if that is earlier in the same block.
  const Instruction* definition_in_block(Node user, Reg reg) const;
  bool is_local(const Instruction& instruction) const { return variables_.is_local(instruction); }
  // The words of variables that an access touches, and the stores to one of them.
  const std::vector<u32>& words_of(const Instruction& access) const { return variables_.words_of(access); }
  const std::vector<Node>& stores_to(u32 word) const;
  // Whether other threads or the host can tell that it has run.
  bool has_effect(const Instruction& instruction) const;
  Node terminator(BlockId block) const { return {block, &graph_.blocks[block].terminator()}; }

 private:
  const Graph& graph_;
  Variables variables_;
  std::vector<std::vector<Node>> definitions_;
  std::map<u32, std::vector<Node>> stores_;  // by word
};

// The branches that decide whether each block runs. A block that is not listed is outside the slice.
using Controllers = std::map<BlockId, std::vector<BlockId>>;

struct SliceRules {
  const Controllers* region = nullptr;
  bool follows_control = true;
  bool passes_reads = true;        // into the address and the operands of a load or an atomic
  bool passes_barriers = true;     // into the operands of one that reduces
  bool skips_overwritten = false;  // definitions that another in the user's block replaces
};

class Slice {
 public:
  Slice(const Slicer& slicer, SliceRules rules) : slicer_(slicer), rules_(rules) {}

  void add(Node node);
  void add_register(Reg reg);
  void add_sources(Node user);
  void add_controllers(BlockId block);

  const std::vector<Node>& nodes() const { return nodes_; }
  // Only those with a definition in the region.
  const std::set<Reg>& registers() const { return registers_; }
  bool contains(const Instruction& instruction) const { return seen_.contains(&instruction); }
  // Those of its instructions whose own slices would hold one that `is_source`, with the last such one.
  using Dependents = std::unordered_map<const Instruction*, Pc>;
  Dependents depending_on(const std::function<bool(Node)>& is_source) const;

 private:
  struct Users {
    using List = std::vector<const Instruction*>;

    std::unordered_map<const Instruction*, List> of_branch;
    std::unordered_map<Reg, List> of_register;
    std::unordered_map<u32, List> of_word;
  };

  Users find_users() const;
  void push(Node node);
  bool push_within_region(const std::vector<Node>& nodes);
  void push_register(Reg reg);
  void push_source(Node user, Reg reg);
  void push_stores(const Instruction& load);
  void push_controllers(BlockId block);
  bool passes(const Instruction& instruction) const;
  void close();

  const Slicer& slicer_;
  SliceRules rules_;
  std::vector<Node> nodes_;
  size_t done_ = 0;
  std::unordered_set<const Instruction*> seen_;
  std::set<Reg> registers_;
  std::unordered_set<u32> words_;  // of variables, whose stores are in the slice
};

// Control dependence in the whole graph, or within one pass through a cycle. A branch to a failed assertion
// or a trap decides nothing in the first.
Controllers graph_controllers(const Graph& graph);
Controllers cycle_controllers(const Graph& graph, const Cycle& cycle);

}  // namespace warpsan::lower
