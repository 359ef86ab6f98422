// Finds the accesses that index a local variable, or an array in a struct in shared or local memory.
//
// Code from `nvcc -G` forms an address step by step, as the source does: it takes a variable's address, adds
// a member's offset, and then adds an index. This pass follows such pointers through registers, inlined calls
// and pointer variables, and gives each access the bounds that its pointer has by then. It runs before
// copies are forwarded, since a copy shows which statement took the pointer.
//
// It ignores the order of instructions: a register with several definitions has what they all agree on. A
// pointer that goes through any other instruction, or through other memory, has no bounds. So it errs by
// missing overruns.
#include <algorithm>
#include <unordered_map>

#include "lower/passes.h"
#include "lower/typed_pointer.h"

namespace warpsan::lower {
namespace {

using ptx::DebugInfo;
using ptx::DebugType;

template <typename Map, typename Key>
const typename Map::mapped_type* find_in(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

class BoundsFinder {
 public:
  explicit BoundsFinder(Graph& graph)
      : graph_(graph), statements_(*graph.program.module), definitions_(graph.register_count()) {
    for_each_instruction([&](const Instruction& instruction) {
      for (const Reg reg : instruction.results)
        definitions_[reg] = {&instruction, definitions_[reg].count + 1};
    });
  }

  void run() {
    // Each pass takes a change round one more loop. Without an end to the changes, nothing is known.
    constexpr u32 kMostPasses = 32;
    for (u32 pass = 0; pass < kMostPasses && has_changed_; ++pass) {
      has_changed_ = false;
      for_each_instruction([&](const Instruction& instruction) { visit(instruction); });
    }
    if (!has_changed_)
      for_each_instruction([&](const Instruction& instruction) { give_bounds(instruction); });
  }

 private:
  using Variables = std::multimap<u32, DebugInfo::Variable>;

  struct Definitions {
    const Instruction* last = nullptr;
    u32 count = 0;
  };

  // The local variables of one inlined call. Calls take turns on the stack, so an address alone names none.
  struct Frame {
    u32 begin = 0;
    const Variables* variables = nullptr;

    auto operator<=>(const Frame&) const = default;
  };

  // Of the low half of a register, or of a pointer variable.
  struct Value {
    TypedPointer pointer;
    Frame frame;  // has variables only while it is the frame's own address

    bool operator==(const Value&) const = default;
  };

  template <typename Visit>
  void for_each_instruction(const Visit& visit) {
    for (const Block& block : graph_.blocks) {
      for (const Instruction& instruction : block.code) visit(instruction);
    }
  }

  const ptx::Function& function_of(const Instruction& instruction) const {
    return *graph_.program.contexts[instruction.origin.context].function;
  }

  const Instruction* sole_definition(Reg reg) const {
    return is_constant(reg) || definitions_[reg].count != 1 ? nullptr : definitions_[reg].last;
  }

  // Also for a register that is given a literal, or a sum of two.
  std::optional<u32> constant_in(Reg reg, u32 depth = 0) const {
    constexpr u32 kDeepest = 4;
    const Instruction* definition = sole_definition(reg);
    if (definition == nullptr || depth == kDeepest) return graph_.literal_value(reg);
    if (definition->role == Role::kCopy) return constant_in(definition->sources[0], depth + 1);
    if (definition->role != Role::kAdd || definition->sources.size() != 2) return std::nullopt;
    const std::optional<u32> first = constant_in(definition->sources[0], depth + 1);
    const std::optional<u32> second = constant_in(definition->sources[1], depth + 1);
    return first && second ? std::optional(*first + *second) : std::nullopt;
  }

  // What an index has been scaled by.
  u32 stride_of(Reg index) const {
    const Instruction* definition = sole_definition(index);
    const ptx::Instruction* written = definition == nullptr ? nullptr : definition->origin.instruction;
    if (written == nullptr || written->operands.size() != 3) return 1;
    const ptx::Operand& amount = written->operands[2];
    if (amount.kind != ptx::Operand::Kind::kInteger) return 1;
    if (written->opcode == "shl" && amount.value < 31) return 1U << amount.value;
    return written->opcode == "mul" && amount.value - 1 < 1U << 31 ? amount.value : 1;
  }

  Value value_in(Reg reg, const Instruction& user) {
    const Value* known = is_constant(reg) ? nullptr : find_in(registers_, reg);
    if (known == nullptr || user.origin.instruction == nullptr) return {};
    Value value = *known;
    if (value.pointer.is_known()) value.pointer.use_in(statements_.of(*user.origin.instruction));
    return value;
  }

  // For `mov %r, symbol`.
  Value address_of_symbol(const Instruction& move) const {
    const ptx::Operand& operand = move.origin.instruction->operands[1];
    const ptx::Function& function = function_of(move);
    const ptx::Variable* own =
        operand.kind == ptx::Operand::Kind::kVariable ? &function.variables[operand.index] : nullptr;
    const std::string& name = own != nullptr ? own->name : operand.name;
    const std::optional<u32> address = constant_in(move.sources[0]);
    if (!address || function.debug == nullptr || operand.value != 0) return {};
    const Variables* variables = find_in(function.debug->in_memory, name);
    if (own != nullptr && own->space == ptx::Space::kLocal) return {.frame = {*address, variables}};

    const std::vector<SharedVariable>& shared = graph_.program.shared;
    if (std::ranges::find(shared, *address, &SharedVariable::offset) == shared.end()) return {};
    Value value{{Space::kShared, *address}};
    if (variables != nullptr) value.pointer.point_at(variables->begin()->second);
    return value;
  }

  static const DebugInfo::Variable* variable_at(Frame frame, u32 offset) {
    if (frame.variables == nullptr || frame.variables->count(offset) != 1) return nullptr;
    return &frame.variables->find(offset)->second;
  }

  Value sum_of(const Instruction& sum) {
    Value value = value_in(sum.sources[0], sum);
    Reg addend = sum.sources[2];
    if (value == Value()) value = value_in(std::exchange(addend, sum.sources[0]), sum);
    const std::optional<u32> constant = constant_in(addend);
    if (value.frame.variables != nullptr) {
      const DebugInfo::Variable* variable = constant ? variable_at(value.frame, *constant) : nullptr;
      if (variable == nullptr) return {};
      // Anything may write it through this address.
      assign(variables_, std::pair(sum.origin.context, variable), {}, false);
      value = {{Space::kLocal, value.frame.begin + *constant}};
      value.pointer.point_at(*variable);
    } else if (constant) {
      value.pointer.add_constant(*constant);
    } else if (value.pointer.is_known()) {
      value.pointer.add_index(stride_of(addend), statements_.of(*sum.origin.instruction));
    }
    return value;
  }

  // The pointer or the reference that a load or a store is of, if it is one of the frame's variables.
  const DebugInfo::Variable* pointer_variable_at(const Instruction& access) {
    const Frame frame = value_in(access.sources[kAddressLow], access).frame;
    const DebugInfo::Variable* variable = variable_at(frame, access.op.offset);
    const bool is_pointer = variable != nullptr && (variable->type->kind == DebugType::Kind::kPointer ||
                                                    variable->type->kind == DebugType::Kind::kReference);
    return is_pointer ? variable : nullptr;
  }

  Value copy_of(Reg source, const Instruction& copy) {
    Value value = value_in(source, copy);
    if (value.pointer.is_known()) value.pointer.copy_in(statements_.of(*copy.origin.instruction));
    return value;
  }

  // The value of its first result.
  Value result_of(const Instruction& instruction) {
    const ptx::Instruction* written = instruction.origin.instruction;
    if (written == nullptr) return {};
    if (instruction.code() == Code::kLoad) {
      const Value* held =
          find_in(variables_, std::pair(instruction.origin.context, pointer_variable_at(instruction)));
      return held != nullptr ? *held : Value();
    }
    if (instruction.role == Role::kAdd && instruction.sources.size() == 4) return sum_of(instruction);
    // These two make an address generic. Their results are shared by all the statements that use the
    // variable.
    const bool widens =
        written->opcode == "cvt" && written->modifiers == std::vector<std::string>{"u64", "u32"};
    if (widens || (written->opcode == "cvta" && written->modifiers[0] != "to")) {
      const Value* known =
          is_constant(instruction.sources[0]) ? nullptr : find_in(registers_, instruction.sources[0]);
      return known != nullptr ? *known : Value();
    }
    if (instruction.role != Role::kCopy) return {};
    const bool names_symbol = written->opcode == "mov" && written->operands.size() == 2 &&
                              (written->operands[1].kind == ptx::Operand::Kind::kVariable ||
                               written->operands[1].kind == ptx::Operand::Kind::kName);
    return names_symbol ? address_of_symbol(instruction) : copy_of(instruction.sources[0], instruction);
  }

  // Of the source variable that lives in the instruction's result.
  const DebugType* declared_type(const Instruction& instruction) const {
    const ptx::Function& function = function_of(instruction);
    const std::vector<ptx::Operand>& operands = instruction.origin.instruction->operands;
    if (function.debug == nullptr || operands.empty() || operands[0].kind != ptx::Operand::Kind::kRegister)
      return nullptr;
    const auto* registers = find_in(function.debug->in_registers, function.name);
    const auto* type =
        registers == nullptr ? nullptr : find_in(*registers, function.registers[operands[0].index].name);
    return type == nullptr ? nullptr : *type;
  }

  // A sole definition is worked out afresh in each pass. Several can only lose what they know.
  template <typename Map, typename Key>
  void assign(Map& values, const Key& key, Value value, bool is_sole) {
    const auto [entry, is_new] = values.try_emplace(key, value);
    if (!is_new && !is_sole) {
      value.pointer.merge(entry->second.pointer);
      if (value.frame != entry->second.frame) value.frame = {};
    }
    has_changed_ |= is_new || value != entry->second;
    entry->second = std::move(value);
  }

  void visit(const Instruction& instruction) {
    if (const auto* variable =
            instruction.code() == Code::kStore ? pointer_variable_at(instruction) : nullptr) {
      Value value = copy_of(instruction.sources[kFirstValue], instruction);
      value.pointer.declare_as(*variable->type);
      assign(variables_, std::pair(instruction.origin.context, variable), std::move(value), false);
    }
    for (const Reg reg : instruction.results) {
      Value value = reg == instruction.results[0] ? result_of(instruction) : Value();
      const DebugType* type = value.pointer.is_known() ? declared_type(instruction) : nullptr;
      if (type != nullptr) value.pointer.declare_as(*type);
      const bool is_sole = definitions_[reg].count == 1;
      if (!is_sole || value != Value() || registers_.contains(reg))
        assign(registers_, reg, std::move(value), is_sole);
    }
  }

  void give_bounds(const Instruction& instruction) {
    if (!instruction.is_memory()) return;
    const std::optional<Bounds> bounds =
        value_in(instruction.sources[kAddressLow], instruction)
            .pointer.bounds_for(graph_.access(instruction), instruction.op.offset);
    if (!bounds) return;
    graph_.access(instruction).bounds = graph_.program.bounds.size();
    graph_.program.bounds.push_back(*bounds);
  }

  Graph& graph_;
  SourceStatements statements_;
  std::vector<Definitions> definitions_;
  std::unordered_map<Reg, Value> registers_;
  std::map<std::pair<u32, const DebugInfo::Variable*>, Value> variables_;  // by context
  bool has_changed_ = true;
};

}  // namespace

void find_member_bounds(Graph& graph) {
  const auto has_debug_info = [](const Context& context) { return context.function->debug != nullptr; };
  if (std::ranges::any_of(graph.program.contexts, has_debug_info)) BoundsFinder(graph).run();
}

}  // namespace warpsan::lower
