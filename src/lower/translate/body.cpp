#include "lower/translate/body.h"

#include <algorithm>

#include "lower/translate/instructions.h"
#include "lower/translate/placement.h"
#include "lower/translate/ranked_addresses.h"
#include "lower/translate/translation.h"

namespace warpsan::lower {
namespace {

using Kind = ptx::Operand::Kind;

u32 words_in(u64 bits) { return divide_up<u64>(bits, 32); }

u32 add_context(Builder& builder, const ptx::Function& function, bool is_inlined) {
  std::vector<Context>& contexts = builder.graph.program.contexts;
  contexts.push_back({&function, is_inlined ? builder.origin : Origin{}});
  return contexts.size() - 1;
}

// The parameters of a device function that some instruction takes the address of.
std::vector<u32> addressed_parameters(const ptx::Function& function) {
  std::vector<u32> variables;
  std::vector<bool> is_listed(function.variables.size());
  for (const ptx::Instruction& instruction : function.instructions) {
    if (instruction.opcode != "mov" && instruction.opcode != "cvta") continue;
    for (const ptx::Operand& operand : instruction.operands) {
      if (operand.kind != Kind::kVariable || function.variables[operand.index].space != ptx::Space::kParam) {
        continue;
      }
      if (!is_listed[operand.index]) variables.push_back(operand.index);
      is_listed[operand.index] = true;
    }
  }
  return variables;
}

bool moves_stack_pointer(const ptx::Function& function) {
  return std::ranges::any_of(function.instructions, [](const ptx::Instruction& instruction) {
    return instruction.opcode == "alloca" || instruction.opcode.starts_with("stack");
  });
}

}  // namespace

Body::Body(Translation& whole, const ptx::Function& source, const Body* parent, StackPlace stack)
    : translation(whole),
      builder(whole.builder),
      function(source),
      caller(parent),
      depth(parent == nullptr ? 0 : parent->depth + 1),
      context(add_context(whole.builder, source, parent != nullptr)),
      registers_(source.registers.size()),
      parameters_(source.variables.size()),
      frame_base_(stack.base),
      frame_end_(stack) {
  builder.graph.budget.visit(source.registers.size() + source.variables.size() + source.labels.size());
}

void Body::bind(const ptx::Operand& formal, const Words& words) {
  if (words.size() < word_count(function, formal)) {
    fail_invalid("a call of `{}` does not match its parameters", function.name);
  }
  (formal.kind == Kind::kVariable ? parameters_ : registers_)[formal.index] = words;
}

void Body::translate(const std::vector<Words>& arguments, const std::vector<Words>& results) {
  if (arguments.size() != function.parameters.size() || results.size() != function.results.size()) {
    fail_invalid("a call of `{}` does not match its parameters", function.name);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    Words words = arguments[i];
    if (function.parameters[i].kind == Kind::kRegister) {  // the function may change it
      words = builder.new_registers(words.size());
      builder.copy(words, arguments[i]);
    }
    bind(function.parameters[i], words);
  }
  for (size_t i = 0; i < results.size(); ++i) bind(function.results[i], results[i]);

  const Origin call = builder.origin;
  if (!function.instructions.empty()) builder.origin = {function.instructions.data(), context};
  enter_frame();
  if (moves_stack_pointer(function)) let_frame_grow();
  prologue_ = builder.block;
  builder.continue_in(builder.graph.new_block());
  return_block = builder.graph.new_block();
  for (u32 label = 0; label < function.labels.size(); ++label) label_block(label);
  for (u32 index = 0; index <= function.instructions.size(); ++index) {
    if (const auto label = label_blocks_.find(index); label != label_blocks_.end()) {
      builder.continue_in(label->second);
    }
    if (index < function.instructions.size()) translate_instruction(*this, function.instructions[index]);
  }
  builder.continue_in(return_block);
  if (caller != nullptr) builder.origin = call;
}

void Body::place_in_frame(u32 variable) {
  const ptx::Variable& declared = function.variables[variable];
  check_size(declared, "local variable", ptx::kLargestLocalVariable);
  const u32 size = declared.space == ptx::Space::kParam ? align_up<u64>(declared.size, 4) : declared.size;
  const u32 offset =
      place_after(frame_end_.offset, size, std::max(declared.alignment, 16U), "local variables");
  frame_offsets_[variable] = offset;
  frame_end_.offset = align_up(offset + size + kFrameGap, 16U);
  builder.enter_frame(builder.add(frame_base_, offset), builder.graph.literal(size));
  if (is_constant(frame_end_.base)) {
    u32& most = builder.graph.program.local_bytes;
    most = std::max(most, frame_end_.offset);
  }
}

void Body::enter_frame() {
  for (u32 variable = 0; variable < function.variables.size(); ++variable) {
    if (function.variables[variable].space == ptx::Space::kLocal) place_in_frame(variable);
  }
  if (function.is_kernel) return;
  // PTX ISA, "Device Function Parameters": taking a parameter's address moves it to the stack.
  for (const u32 variable : addressed_parameters(function)) {
    place_in_frame(variable);
    const Words& words = parameters_[variable];
    const size_t count = std::min<size_t>(words.size(), words_in(8 * function.variables[variable].size));
    for (u32 i = 0; i < count; ++i) {
      builder.store_local(frame_base_, frame_offsets_[variable] + 4 * i, words[i]);
    }
  }
}

// Both ends get registers of this body's own, which are saved across a recursive call.
void Body::let_frame_grow() {
  const Words ends = builder.new_registers(2);
  builder.copy(ends, {frame_base_, builder.add(frame_base_, align_up(frame_end_.offset, kStackAlignment))});
  frame_base_ = ends[0];
  frame_end_ = {ends[1]};
}

Reg Body::grow_stack(Reg size) {
  const Reg address = builder.graph.new_register();
  builder.copy(address, frame_end_.base);
  builder.enter_frame(address, size);
  const Reg end = builder.add(builder.compute("add.u32", {address, size}), kFrameGap + kStackAlignment - 1);
  builder.copy(frame_end_.base, builder.compute("and.b32", {end, builder.graph.literal(-kStackAlignment)}));
  return address;
}

BlockId Body::label_block(u32 label) {
  const auto [entry, is_new] = label_blocks_.try_emplace(function.labels[label].instruction);
  if (is_new) entry->second = builder.graph.new_block();
  return entry->second;
}

Reg Body::carry_flag() {
  if (!carry_) {
    carry_ = builder.graph.new_register();
    clear_on_entry(*carry_);
  }
  return *carry_;
}

void Body::clear_on_entry(Reg word) {
  std::vector<Instruction>& code = builder.graph.blocks[prologue_].code;
  Instruction clear = builder.graph.copy(word, kZero);
  clear.origin = builder.origin;
  code.insert(code.end() - 1, std::move(clear));
}

bool Body::is_parameter(const ptx::Operand& operand) const {
  return operand.kind == Kind::kVariable && function.variables[operand.index].space == ptx::Space::kParam;
}

const Words& Body::words_of(const ptx::Operand& operand) {
  if (operand.kind != Kind::kRegister && !is_parameter(operand)) {
    fail_invalid("expected a register or a parameter");
  }
  Words& words = (operand.kind == Kind::kRegister ? registers_ : parameters_)[operand.index];
  if (words.empty()) words = builder.new_registers(word_count(function, operand));
  return words;
}

Words Body::register_words(const ptx::Operand& operand) {
  if (operand.kind != Kind::kRegister) fail_invalid("expected a register");
  const Words& words = words_of(operand);
  if (operand.name.empty()) return words;
  const ptx::Register& declared = function.registers[operand.index];
  const size_t part = std::string_view("xyzwrgba").find(operand.name);
  if (part == std::string_view::npos || part % 4 >= declared.vector_length) {
    fail_unsupported("unsupported selector `.{}` on `{}`", operand.name, declared.name);
  }
  const s64 each = words_in(declared.bits);
  const auto first = words.begin() + each * static_cast<s64>(part % 4);
  return {first, first + each};
}

std::vector<ptx::Operand> Body::elements(const ptx::Operand& operand, u32 count) const {
  if (operand.kind == Kind::kVector && operand.elements.size() == count) return operand.elements;
  if (count == 1 && operand.kind != Kind::kVector) return {operand};
  if (operand.kind != Kind::kRegister || function.registers[operand.index].vector_length != count) {
    fail_invalid("expected a vector of {} elements", count);
  }
  if (count > 4) fail_unsupported("registers of {} elements are not supported", count);
  std::vector<ptx::Operand> parts(count, operand);
  for (u32 i = 0; i < count; ++i) parts[i].name.assign(1, "xyzw"[i]);
  return parts;
}

Words Body::address_of(u32 variable) {
  const ptx::Variable& declared = function.variables[variable];
  if (declared.space == ptx::Space::kShared) return {translation.symbols.shared_address(declared), kZero};
  if (const auto local = frame_offsets_.find(variable); local != frame_offsets_.end()) {
    // `ld.param` through a register takes a generic address.
    const Reg high = declared.space == ptx::Space::kParam ? builder.graph.literal(kLocalWindow) : kZero;
    return {builder.add(frame_base_, local->second), high};
  }
  // A kernel's first variables are its parameters.
  if (!function.is_kernel || variable >= function.parameters.size()) {
    fail_unsupported("cannot take the address of `{}`", declared.name);
  }
  const u32 offset = builder.graph.program.parameters[variable].offset;
  return builder.wide_literal((u64{kParamWindow} << 32) + offset);
}

Words Body::read_address(const ptx::Operand& operand) {
  if (operand.kind == Kind::kVariable || operand.kind == Kind::kName) {
    const Words address =
        builder.add(operand.kind == Kind::kVariable ? address_of(operand.index)
                                                    : translation.symbols.value_of(operand.name),
                    operand.value);
    const bool is_reserved_area =
        operand.name.starts_with("%reserved_smem_offset") && !operand.name.ends_with("cap");
    return space_of(operand) == Space::kShared || is_reserved_area ? as_ranked(*this, address) : address;
  }
  if (operand.kind == Kind::kInteger) return builder.wide_literal(operand.value);
  Words words = register_words(operand);
  words.resize(2, kZero);
  return words;
}

Space Body::space_of(const ptx::Operand& operand) const {
  const ptx::Variable* variable = nullptr;
  if (operand.kind == Kind::kVariable) variable = &function.variables[operand.index];
  if (operand.kind == Kind::kName) variable = translation.symbols.find_variable(operand.name);
  if (variable == nullptr) return Space::kGeneric;
  if (variable->space == ptx::Space::kShared) return Space::kShared;
  return variable->space == ptx::Space::kLocal ? Space::kLocal : Space::kGeneric;
}

Words Body::literal_words(const ptx::Operand& operand, isa::OperandType type) {
  u64 bits = operand.value;
  if (type.bits == 1) return {bits != 0 ? kOne : kZero};
  // ptxas does not widen a single-precision literal: it keeps its bits.
  if (operand.kind == Kind::kFloat32) return builder.wide_literal(bits);
  const Kind own_kind = type.bits == 64 ? Kind::kFloat64 : Kind::kFloat32;
  if (operand.kind != own_kind && (type.is_float || operand.kind != Kind::kInteger)) {
    auto number = static_cast<double>(static_cast<s64>(bits));

    if (operand.kind == Kind::kFloat64) number = std::bit_cast<double>(bits);
    bits = type.bits == 64 ? std::bit_cast<u64>(number) : std::bit_cast<u32>(static_cast<float>(number));
  }
  return builder.wide_literal(bits);
}

Words Body::read(const ptx::Operand& operand, isa::OperandType type) {
  Words words;
  if (operand.kind == Kind::kRegister) {
    words = register_words(operand);
    if ((function.registers[operand.index].bits == 1) != (type.bits == 1)) {
      fail_invalid("`{}` is {}a predicate", function.registers[operand.index].name,
                   type.bits == 1 ? "not " : "");
    }
  } else if (operand.kind == Kind::kVariable || operand.kind == Kind::kName) {
    words = read_address(operand);
  } else if (operand.kind >= Kind::kInteger && operand.kind <= Kind::kFloat64) {
    words = literal_words(operand, type);
  }
  if (words.size() < words_in(type.bits)) fail_invalid("expected a value of {} bits", type.bits);
  words.resize(words_in(type.bits));
  if (!operand.negated) return words;
  if (type.bits != 1) fail_unsupported("only a predicate operand can be negated");
  return {builder.compute("xor.pred", {words[0], kOne})};
}

Words Body::place_for(const ptx::Operand& operand, isa::OperandType type) {
  if (operand.kind == Kind::kSink || guard != kOne) return builder.new_registers(words_in(type.bits));
  Words words = register_words(operand);
  if (words.size() < words_in(type.bits)) fail_invalid("expected a register of {} bits", type.bits);
  words.resize(words_in(type.bits));
  return words;
}

void Body::write(const ptx::Operand& operand, Words value, isa::OperandType type) {
  if (operand.kind == Kind::kSink) return;
  const Words words = register_words(operand);
  if (words.size() < value.size()) fail_invalid("expected a register of {} bits", type.bits);
  if (words.size() > value.size()) {
    const Reg sign =
        type.is_signed ? builder.compute("shr.s32", {value.back(), builder.graph.literal(31)}) : kZero;
    value.resize(words.size(), sign);
  }
  for (size_t i = 0; i < words.size(); ++i) {
    if (guard != kOne) {
      builder.emit(builder.graph.computation("selp.b32", {words[i]}, {value[i], words[i], guard}, 3));
    } else if (words[i] != value[i]) {
      builder.copy(words[i], value[i]);
    }
  }
}

}  // namespace warpsan::lower
