// Instructions that compute or move values between registers.
#include <algorithm>

#include "isa/video.h"
#include "lower/translate/instructions.h"
#include "lower/translate/ranked_addresses.h"

namespace warpsan::lower {
namespace {

using Kind = ptx::Operand::Kind;

isa::OperandType part_type(isa::OperandType whole, size_t parts) {
  if (parts == 0 || whole.bits % (8 * parts) != 0)
    fail_invalid("cannot split {} bits in {}", whole.bits, parts);
  return {.bits = static_cast<u8>(whole.bits / parts)};
}

Words pack(Body& body, const std::vector<ptx::Operand>& parts, isa::OperandType whole) {
  const isa::OperandType type = part_type(whole, parts.size());
  Words words;
  for (u32 i = 0; i < parts.size(); ++i) {
    const Words part = body.read(parts[i], type);
    if (const u32 position = i * type.bits % 32; position != 0) {
      words.back() = body.builder.insert(words.back(), part[0], position, type.bits);
    } else {
      words.insert(words.end(), part.begin(), part.end());
    }
  }
  return words;
}

void unpack(Body& body, const std::vector<ptx::Operand>& parts, const Words& words, isa::OperandType whole) {
  const isa::OperandType type = part_type(whole, parts.size());
  for (u32 i = 0; i < parts.size(); ++i) {
    const auto first = words.begin() + i * type.bits / 32;
    Words part(first, first + type.slots());
    if (type.bits < 32) part[0] = body.builder.extract(part[0], i * type.bits % 32, type.bits, false);
    body.write(parts[i], part, type);
  }
}

// The high half of the generic addresses of a space, if it has a window of its own.
std::optional<u32> window_of(Space space) {
  if (space == Space::kShared) return kSharedWindow;
  if (space == Space::kLocal) return kLocalWindow;
  if (space == Space::kParam) return kParamWindow;
  return std::nullopt;
}

void translate_video(Body& body, const ptx::Instruction& instruction) {
  std::vector<isa::VideoOperand> operands;
  std::vector<ptx::Operand> plain = instruction.operands;
  for (size_t i = 0; i < plain.size(); ++i) {
    if (plain[i].kind == Kind::kRegister) plain[i].name.clear();
    operands.push_back({instruction.operands[i].name, std::exchange(plain[i].negated, false)});
  }
  const isa::Video video =
      value_or_fail(isa::decode_video({instruction.opcode, instruction.modifiers}, operands));
  Graph& graph = body.builder.graph;
  const Words form = body.builder.wide_literal(video.form);
  const Words sources{body.read_word(plain[1]), body.read_word(plain[2]),
                      plain.size() == 4 ? body.read_word(plain[3]) : kZero, form[0], form[1]};
  const Words result = body.place_for(plain[0], kWord);
  body.builder.emit(graph.computation(graph.add_computation(video.computation), result, sources));
  body.write(plain[0], result, kWord);
}

// Arithmetic on `.f32x2` is that on `.f32`, once for each half. So each half has a definedness of its own.
void translate_float_pairs(Body& body, Statement& statement) {
  const ptx::Instruction& instruction = statement.instruction;
  if (!statement.is("add") && !statement.is("sub") && !statement.is("mul") && !statement.is("fma"))
    statement.fail_form();
  std::vector<std::string> modifiers{"f32"};
  if (statement.take("ftz")) modifiers.emplace_back("ftz");
  const std::string_view rounding = statement.take_any({"rn", "rz", "rm", "rp"});
  if (!rounding.empty()) modifiers.emplace_back(rounding);
  const u32 count = statement.is("fma") ? 3 : 2;
  statement.finish(count + 1);
  Graph& graph = body.builder.graph;
  const u32 index = value_or_fail(
      graph.decode({.opcode = instruction.opcode, .modifiers = modifiers, .source_count = count}));
  std::array<Words, 2> sources;
  for (u32 i = 1; i <= count; ++i) {
    const Words halves = body.read(statement.operand(i), kDoubleWord);
    sources[0].push_back(halves[0]);
    sources[1].push_back(halves[1]);
  }
  const Words result = body.place_for(statement.operand(0), kDoubleWord);
  for (u32 half = 0; half < 2; ++half)
    body.builder.emit(graph.computation(index, {result[half]}, sources[half]));
  body.write(statement.operand(0), result, kDoubleWord);
}

}  // namespace

void translate_computation(Body& body, Statement& statement) {
  const ptx::Instruction& instruction = statement.instruction;
  if (!isa::is_computation(instruction.opcode)) {
    if (isa::is_video(instruction.opcode)) return translate_video(body, instruction);
    statement.fail_form();
  }
  if (statement.take("f32x2")) return translate_float_pairs(body, statement);
  if (instruction.operands.empty()) fail_invalid("`{}` has no operands", statement.spelling());
  const ptx::Operand& first = instruction.operands[0];
  const std::span<const ptx::Operand> targets =
      first.kind == Kind::kPair ? std::span(first.elements) : std::span(&first, 1);
  Graph& graph = body.builder.graph;
  const u32 index =
      value_or_fail(graph.decode({.opcode = instruction.opcode,
                                  .modifiers = instruction.modifiers,
                                  .result_count = static_cast<u32>(targets.size()),
                                  .source_count = static_cast<u32>(statement.operand_count() - 1)}));
  const isa::Computation computation = graph.program.computations[index];  // reading may add more

  Words sources;
  size_t next_source = 1;
  for (const isa::OperandType type : computation.sources) {
    const Words words =
        type.is_carry ? Words{body.carry_flag()} : body.read(statement.operand(next_source++), type);
    sources.insert(sources.end(), words.begin(), words.end());
  }
  std::vector<Words> places;
  Words results;
  for (const isa::OperandType type : computation.results) {
    places.push_back(type.is_carry ? body.builder.new_registers(1)
                                   : body.place_for(targets[places.size()], type));
    results.insert(results.end(), places.back().begin(), places.back().end());
  }
  body.builder.emit(graph.computation(index, std::move(results), std::move(sources)));
  for (size_t i = 0; i < targets.size(); ++i) body.write(targets[i], places[i], computation.results[i]);
  if (computation.results.back().is_carry) {
    const Reg carry = body.carry_flag();
    const Reg fresh = places.back()[0];
    body.builder.copy(
        carry, body.guard == kOne ? fresh : body.builder.compute("selp.b32", {fresh, carry, body.guard}));
  }
}

void translate_mov(Body& body, Statement& statement) {
  const u32 length = statement.take_vector_length();
  const isa::OperandType type = statement.take_type();
  statement.finish(2);
  const ptx::Operand& to = statement.operand(0);
  const ptx::Operand& from = statement.operand(1);
  if (length > 1) {
    std::vector<Words> values;
    for (const ptx::Operand& element : body.elements(from, length)) {
      const Words words = body.read(element, type);
      body.builder.copy(values.emplace_back(body.builder.new_registers(words.size())), words);
    }
    const std::vector<ptx::Operand> targets = body.elements(to, length);
    for (u32 i = 0; i < length; ++i) body.write(targets[i], values[i], type);
    return;
  }
  const Words value = from.kind == Kind::kVector ? pack(body, from.elements, type) : body.read(from, type);
  if (to.kind == Kind::kVector) return unpack(body, to.elements, value, type);
  body.write(to, value, type);
}

void translate_cvta(Body& body, Statement& statement) {
  const bool from_generic = statement.take("to");
  const Space space = take_space(statement);
  const isa::OperandType type = statement.take_type();
  statement.finish(2);
  if (type.bits != 64) fail_unsupported("32-bit generic addresses are not supported");
  Words address = body.read_address(statement.operand(1));
  if (space == Space::kParam) {
    address = body.builder.parameter_address(address);
  } else if (const std::optional<u32> window = window_of(space)) {
    address[1] = from_generic ? kZero : body.builder.graph.literal(*window);
  }
  body.write(statement.operand(0), address, type);
}

void translate_isspacep(Body& body, Statement& statement) {
  const bool includes_peers = statement.take("shared::cluster");
  const Space space = includes_peers ? Space::kShared : take_space(statement);
  statement.finish(2);
  Builder& builder = body.builder;
  const Words address = as_relative(body, body.read_address(statement.operand(1)), space);
  const Reg high = address[1];
  Reg result = kZero;  // constant variables live in global memory
  if (const std::optional<u32> window = window_of(space)) {
    result = builder.compute("setp.eq.u32", {high, builder.graph.literal(*window)});
  } else if (space == Space::kGlobal) {
    const Reg not_shared = builder.compute("setp.ne.u32", {high, builder.graph.literal(kSharedWindow)});
    result = builder.compute("setp.ne.and.u32", {high, builder.graph.literal(kLocalWindow), not_shared});
  }
  if (space == Space::kShared && !includes_peers)
    result =
        builder.compute("setp.le.and.u32", {address[0], builder.graph.literal(kSharedOffsetMask), result});
  body.write(statement.operand(0), {result}, kPredicate);
}

void translate_createpolicy(Body& body, Statement& statement) {
  if (statement.operand_count() == 0) fail_invalid("`createpolicy` has no operands");
  body.write(statement.operand(0), {kZero, kZero}, kDoubleWord);
}

}  // namespace warpsan::lower
