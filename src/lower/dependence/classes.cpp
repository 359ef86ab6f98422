#include "lower/dependence/classes.h"

#include <algorithm>

#include "lower/dependence/reads.h"

namespace warpsan::lower {

Reads::Reads(Graph& whole, const Controllers& controllers, const std::vector<Cycle>& all_cycles)
    : graph(whole),
      whole_graph(controllers),
      cycles(all_cycles),
      forward(successors(whole)),
      backward(reversed(forward)),
      slicer(whole, Variables::likely(whole)),
      users(slicer, controllers),
      addresses(slicer) {
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    for (const Instruction& instruction : graph.blocks[block].code) {
      if (instruction.code() == Code::kAtomic) atomics.push_back({block, &instruction});
      if (instruction.code() == Code::kLoad && !slicer.is_local(instruction))
        loads.push_back({block, &instruction});
    }
  }
}

std::vector<Reg> Reads::address_variables(const Instruction& access, const Controllers& cycle) const {
  Slice address(slicer, {.region = &cycle, .follows_control = false});
  address.add_register(access.sources[kAddressLow]);
  std::vector<Reg> variables;
  std::ranges::copy_if(address.registers(), std::back_inserter(variables),
                       [&](Reg reg) { return is_variable(reg); });
  return variables;
}

bool is_spelt_with(const Instruction& instruction, std::initializer_list<std::string_view> modifiers) {
  const ptx::Instruction* const text = instruction.origin.instruction;
  return text != nullptr && std::ranges::find_first_of(text->modifiers, modifiers) != text->modifiers.end();
}

bool is_test_of_order(const Instruction* test) { return !is_spelt_with(*test, {"eq", "ne", "equ", "neu"}); }

void classify_reads(Graph& graph, const Controllers& whole_graph, const std::vector<Cycle>& cycles) {
  if (std::ranges::none_of(graph.program.accesses, &Access::is_strong)) return;
  Reads reads(graph, whole_graph, cycles);
  mark_polls(reads);
  mark_steering_loads(reads);
  mark_guesses(reads);
  mark_stop_flags(reads);
}

}  // namespace warpsan::lower
