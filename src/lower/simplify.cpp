// PTX spends a quarter of its instructions on moving constants and parameters about. Removing those makes
// the machine faster, and shows the analyses which addresses are equal.
#include <algorithm>
#include <numeric>

#include "lower/liveness.h"
#include "lower/passes.h"

namespace warpsan::lower {
namespace {

// Runs a computation now if all its sources are literals, and returns its results as literals.
std::optional<std::vector<Reg>> fold(Graph& graph, const Instruction& instruction) {
  std::array<Lanes, isa::kMaxSourceSlots + isa::kMaxResultSlots> slots{};
  isa::Operands operands = instruction.op.operands;
  for (u32 i = 0; i < instruction.sources.size(); ++i) {
    const std::optional<u32> value = graph.literal_value(instruction.sources[i]);
    if (!value) return std::nullopt;
    slots[i].fill(*value);
    operands.sources[i] = i;
  }
  std::iota(operands.results.begin(), operands.results.end(), isa::kMaxSourceSlots);
  instruction.op.compute({.values = slots.data()}, operands);
  std::vector<Reg> results;
  for (u32 i = 0; i < instruction.results.size(); ++i) {
    results.push_back(graph.literal(slots[operands.results[i]][0]));
  }
  return results;
}

// A generic address with a known high half is in a known space.
void narrow_space(const Graph& graph, const Instruction& instruction) {
  Access& access = graph.access(instruction);
  const std::optional<u32> high = graph.literal_value(instruction.sources[kAddressHigh]);
  if (access.space != Space::kGeneric) return;
  if (high == kSharedWindow) access.space = Space::kShared;
  if (high == kLocalWindow) access.space = Space::kLocal;
}

// Nearly every index is scaled this way, and vector units are slow at wide products.
void multiply_by_shifting(Graph& graph, Instruction& instruction) {
  const u32 factor = graph.literal_value(instruction.sources[1]).value_or(0);
  if (!std::has_single_bit(factor) || factor >> 31 != 0) return;
  const bool is_signed = graph.program.computations[instruction.op.detail].sources[0].is_signed;
  instruction.op.compute = isa::widening_shift(is_signed, graph.vectors());
  instruction.sources[1] = graph.literal(std::countr_zero(factor));
  instruction.role = Role::kOther;
}

class Forwarder {
 public:
  explicit Forwarder(Graph& graph)
      : graph_(graph), definitions_(graph.register_count()), replacement_(graph.register_count()) {
    std::iota(replacement_.begin(), replacement_.end(), 0);
    for (const Block& block : graph.blocks) {
      for (const Instruction& instruction : block.code) {
        for (const Reg reg : instruction.results) ++definitions_[reg];
      }
    }
    // A register that may be read unwritten has, in effect, one more definition.
    const Liveness liveness(graph);
    for (const Reg reg : liveness.live_in(0)) definitions_[reg] += 2;
  }

  // A sole definition dominates its uses, and so comes before them in reverse postorder.
  void run() {
    for (Block& block : graph_.blocks) {
      for (Instruction& instruction : block.code) visit(instruction);
    }
  }

 private:
  bool is_fixed(Reg reg) const { return is_constant(reg) || definitions_[reg] == 1; }

  void visit(Instruction& instruction) {
    for (Reg& reg : instruction.sources) {
      if (!is_constant(reg)) reg = replacement_[reg];
    }
    if (instruction.is_memory()) narrow_space(graph_, instruction);
    if (instruction.code() != Code::kCompute) return;
    if (instruction.role == Role::kWideProduct) multiply_by_shifting(graph_, instruction);
    const std::optional<std::vector<Reg>> values =
        instruction.role == Role::kCopy ? instruction.sources : fold(graph_, instruction);
    if (!values) return;
    for (u32 i = 0; i < values->size(); ++i) {
      const Reg result = instruction.results[i];
      if (is_fixed(result) && is_fixed((*values)[i])) replacement_[result] = (*values)[i];
    }
  }

  Graph& graph_;
  std::vector<u32> definitions_;
  std::vector<Reg> replacement_;
};

void drop_dead_code(Graph& graph) {
  std::vector<std::vector<const Instruction*>> definitions(graph.register_count());
  std::vector<const Instruction*> work;
  for (const Block& block : graph.blocks) {
    for (const Instruction& instruction : block.code) {
      if (!instruction.is_pure()) work.push_back(&instruction);
      for (const Reg reg : instruction.results) definitions[reg].push_back(&instruction);
    }
  }
  std::vector<bool> needed(graph.register_count());
  while (!work.empty()) {
    const Instruction* instruction = work.back();
    work.pop_back();
    for (const Reg reg : instruction->sources) {
      if (is_constant(reg) || needed[reg]) continue;
      needed[reg] = true;
      work.insert(work.end(), definitions[reg].begin(), definitions[reg].end());
    }
  }
  const auto is_unused = [&](const Instruction& instruction) {
    return std::ranges::none_of(instruction.results, [&](Reg reg) { return needed[reg]; });
  };
  for (Block& block : graph.blocks) {
    std::erase_if(block.code, [&](const Instruction& each) { return each.is_pure() && is_unused(each); });
    for (const Instruction& instruction : block.code) {
      if (instruction.reads_memory()) graph.access(instruction).use.is_discarded = is_unused(instruction);
    }
  }
}

}  // namespace

void simplify(Graph& graph) {
  Forwarder(graph).run();
  drop_dead_code(graph);
}

}  // namespace warpsan::lower
