// What the analyses of reads have in common. Each of them fills in a part of ValueUse.
#pragma once

#include <algorithm>

#include "lower/dependence/addresses.h"
#include "lower/dependence/influence.h"

namespace warpsan::lower {

struct Reads {
  Reads(Graph& whole, const Controllers& controllers, const std::vector<Cycle>& all_cycles);

  ValueUse& use_of(Node read) const { return graph.access(*read.instruction).use; }
  bool is_volatile_load(const Instruction& each) const {
    return each.code() == Code::kLoad && graph.access(each).is_volatile && !slicer.is_local(each);
  }
  bool is_variable(Reg reg) const { return !is_constant(reg) && slicer.definitions(reg).size() > 1; }
  bool have_one_address(const Instruction& a, const Instruction& b) {
    return addresses.address_of(a) == addresses.address_of(b);
  }
  // The variables that an access's address is computed from, and that the cycle assigns.
  std::vector<Reg> address_variables(const Instruction& access, const Controllers& cycle) const;

  Graph& graph;
  const Controllers& whole_graph;
  const std::vector<Cycle>& cycles;
  Edges forward;
  Edges backward;
  Slicer slicer;
  Users users;
  AddressNumbers addresses;
  std::vector<Node> loads;  // but for those of local variables
  std::vector<Node> atomics;
  // By CAS: the innermost cycle whose exit depends on it.
  std::unordered_map<const Instruction*, const Cycle*> retry_cycles;
};

// In the order in which they have to run.
void mark_polls(Reads& reads);           // polls.cpp; also the retries of CAS loops
void mark_steering_loads(Reads& reads);  // steering.cpp
void mark_guesses(Reads& reads);         // guesses.cpp
void mark_stop_flags(Reads& reads);      // stop_flags.cpp

// Whether its PTX has one of these modifiers.
bool is_spelt_with(const Instruction& instruction, std::initializer_list<std::string_view> modifiers);
// For a comparison: whether it asks which side is less, and not whether they are equal.
bool is_test_of_order(const Instruction* test);

// The keys of an Influence, or of Slice::Dependents.
template <typename Map>
std::vector<const Instruction*> instructions_in(const Map& map) {
  std::vector<const Instruction*> instructions;
  instructions.reserve(map.size());
  for (const auto& entry : map) instructions.push_back(entry.first);
  return instructions;
}

inline bool contains(const Cycle& cycle, BlockId block) {
  return std::ranges::binary_search(cycle.nodes, block);
}

}  // namespace warpsan::lower
