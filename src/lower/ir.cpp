#include "lower/ir.h"

#include <fmt/format.h>

#include <sstream>

namespace warpsan::lower {
namespace {

struct Copy {
  template <VectorTarget>
  static void run(const isa::Registers& registers, const isa::Operands& operands) {
    const Lanes value = registers.read(operands.sources[0]);
    registers.write(operands.results[0], value);
  }
};

Role role_of(const isa::Spelling& spelling, const isa::Computation& computation) {
  const bool on_predicates = computation.results[0].bits == 1;
  if (spelling.opcode == "selp") return Role::kSelect;
  if (spelling.opcode == "setp" || spelling.opcode == "set" || spelling.opcode == "testp")
    return Role::kCompare;
  if (spelling.opcode == "and" && on_predicates) return Role::kAndPredicates;
  if (spelling.opcode == "or" && on_predicates) return Role::kOrPredicates;
  if (spelling.opcode == "add" && computation.spread == isa::Spread::kUpward) return Role::kAdd;
  if (spelling.opcode == "mul" && computation.results[0].bits == 64 && computation.sources[0].bits == 32)
    return Role::kWideProduct;
  return Role::kOther;
}

}  // namespace

Graph::Graph(Program& target, Budget& allowance, VectorTarget vectors)
    : program(target), budget(allowance), vectors_(vectors) {
  literal(0);
  literal(1);
  program.computations.push_back({.handler = Vectorised<Copy, isa::Handler>::pick(vectors),
                                  .results = {isa::OperandType{}},
                                  .sources = {isa::OperandType{}},
                                  .spread = isa::Spread::kBitwise});
  roles_.push_back(Role::kCopy);
}

bool Graph::changes_order(const Instruction& instruction) const {
  if (instruction.is_memory()) return access(instruction).is_strong();
  const Code code = instruction.code();
  return code == Code::kFence || code == Code::kDependency || code == Code::kBarrier ||
         code == Code::kCollective || code == Code::kAsync;
}

Reg Graph::new_register() {
  budget.check_registers(register_count_ + 1);
  return register_count_++;
}

BlockId Graph::new_block() {
  budget.visit();
  blocks.emplace_back();
  return blocks.size() - 1;
}

Reg Graph::constant(Constant value) {
  const auto [entry, is_new] = constants_.try_emplace(value, kConstantBit | program.constants.size());
  if (is_new) program.constants.push_back(value);
  return entry->second;
}

std::optional<u32> Graph::literal_value(Reg reg) const {
  if (!is_constant(reg)) return std::nullopt;
  const Constant value = program.constants[reg & ~kConstantBit];
  if (value.kind != Constant::Kind::kLiteral) return std::nullopt;
  return value.value;
}

Result<u32> Graph::decode(const isa::Spelling& spelling) {
  const std::string key = fmt::format("{}.{} {} {}", spelling.opcode, fmt::join(spelling.modifiers, "."),
                                      spelling.result_count, spelling.source_count);
  if (const auto known = decoded_.find(key); known != decoded_.end()) return known->second;
  Result<isa::Computation> computation = isa::decode(spelling, vectors_);
  if (!computation) return tl::unexpected(computation.error());
  const Role role = role_of(spelling, *computation);
  return decoded_[key] = add_computation(std::move(*computation), role);
}

u32 Graph::add_computation(isa::Computation computation, Role role) {
  roles_.push_back(role);
  program.computations.push_back(std::move(computation));
  return program.computations.size() - 1;
}

Instruction Graph::computation(u32 index, std::vector<Reg> results, std::vector<Reg> sources) const {
  Instruction instruction{
      .role = roles_[index], .results = std::move(results), .sources = std::move(sources)};
  instruction.op.compute = program.computations[index].handler;
  instruction.op.operands.variant = program.computations[index].variant;
  instruction.op.detail = index;
  return instruction;
}

Instruction Graph::computation(std::string_view spelling, std::vector<Reg> results, std::vector<Reg> sources,
                               u32 source_operands) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(spelling)};
  for (std::string word; std::getline(stream, word, '.');) words.push_back(word);
  const u32 index = decode({words[0], std::span(words).subspan(1), 1, source_operands}).value();
  return computation(index, std::move(results), std::move(sources));
}

Instruction Graph::memory(Code code, const Access& access, std::vector<Reg> results, std::vector<Reg> sources,
                          s32 offset) {
  program.accesses.push_back(access);
  return {.op = {.code = code, .detail = static_cast<u32>(program.accesses.size() - 1), .offset = offset},
          .results = std::move(results),
          .sources = std::move(sources)};
}

}  // namespace warpsan::lower
