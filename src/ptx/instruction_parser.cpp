#include "ptx/instruction_parser.h"

#include <fmt/core.h>

#include "ptx/constant.h"

namespace warpsan::ptx {
namespace {

using Kind = Operand::Kind;

Operand immediate(Constant constant) {
  if (constant.is_integer()) return {.kind = Kind::kInteger, .value = constant.bits};
  const bool is_single = constant.type == Constant::Type::kFloat32;
  return {.kind = is_single ? Kind::kFloat32 : Kind::kFloat64, .value = constant.bits};
}

bool ends_operand(const Token& token) {
  return token.is(",") || token.is(";") || token.is("}") || token.is(")") || token.is("]");
}

}  // namespace

Instruction InstructionParser::parse(const Token& first) {
  // Enough for nearly every instruction, so that each list is allocated once.
  constexpr std::size_t kUsualModifiers = 2;
  constexpr std::size_t kUsualOperands = 3;

  Instruction instruction{.line = first.line, .column = first.column};
  if (first.is("@")) instruction.guard = parse_guard();
  instruction.opcode = first.is("@") ? tokens_.expect(Token::Kind::kName, "an opcode").text : first.text;
  in_call_ = instruction.opcode == "call";

  instruction.modifiers.reserve(kUsualModifiers);
  while (tokens_.at(Token::Kind::kDirective))
    instruction.modifiers.emplace_back(tokens_.take().text.substr(1));
  if (!tokens_.at(";")) {
    instruction.operands.reserve(kUsualOperands);
    do {
      instruction.operands.push_back(parse_operand());
    } while (tokens_.accept(","));
  }
  instruction.text = collapse_blanks({first.text.data(), tokens_.peek().text.data()});
  if (!tokens_.accept(";")) tokens_.fail_expected("`,` or `;`");
  return instruction;
}

Operand InstructionParser::parse_guard() {
  const bool negated = tokens_.accept("!");
  const Token name = tokens_.expect(Token::Kind::kName, "a predicate");
  std::optional<Operand> guard = scopes_.find(name.text);
  if (!guard || guard->kind != Kind::kRegister) {
    fail(name, fmt::format("{} is not a declared register", describe(name)));
  }
  guard->negated = negated;
  return *guard;
}

Operand InstructionParser::parse_operand() {
  Operand operand = parse_term();
  if (operand.kind == Kind::kRegister && operand.value != 0) {
    fail(tokens_.peek(), "a register can take an offset only within `[ ]`");
  }
  if (!tokens_.accept("|")) return operand;
  return {.kind = Kind::kPair, .elements = {std::move(operand), parse_term()}};
}

Operand InstructionParser::parse_term() {
  if (tokens_.at(Token::Kind::kName)) {
    const bool starts_expression = tokens_.at("WARP_SZ") && !ends_operand(tokens_.peek_second());
    return starts_expression ? immediate(parse_constant(tokens_)) : parse_named();
  }
  if (tokens_.at("[")) return parse_address();
  if (tokens_.at("{")) return parse_group(Kind::kVector, "}");
  if (tokens_.at("(") && in_call_) return parse_group(Kind::kList, ")");
  if (tokens_.at("!") || tokens_.at("-")) {
    if (const Token next = tokens_.peek_second(); next.kind == Token::Kind::kName && !next.is("WARP_SZ")) {
      tokens_.take();
      Operand operand = parse_named();
      operand.negated = true;
      return operand;
    }
  }
  if (ends_operand(tokens_.peek())) tokens_.fail_expected("an operand");
  return immediate(parse_constant(tokens_));
}

Operand InstructionParser::parse_named() {
  const Token name = tokens_.take();
  if (name.is("_")) return {.kind = Kind::kSink};

  std::optional<Operand> declared = scopes_.find(name.text);
  Operand operand =
      declared ? std::move(*declared) : Operand{.kind = Kind::kName, .name = std::string(name.text)};
  const bool has_suffix = tokens_.at(Token::Kind::kDirective) &&
                          tokens_.peek().text.data() == name.text.data() + name.text.size();
  if (has_suffix && operand.kind != Kind::kVariable) {
    operand.name += tokens_.take().text.substr(operand.kind == Kind::kRegister ? 1 : 0);
  }
  if (tokens_.at("[")) {
    fail(tokens_.peek(), "array elements as operands are not supported; write `[name+offset]`",
         Error::Kind::kUnsupported);
  }
  operand.value = parse_offset(tokens_);
  return operand;
}

Operand InstructionParser::parse_address() {
  const Tokens::Nesting nesting(tokens_);
  tokens_.take();
  Operand address{.kind = Kind::kAddress};
  Operand base = parse_term();
  if (base.kind == Kind::kRegister || base.kind == Kind::kVariable || base.kind == Kind::kName) {
    address.value = std::exchange(base.value, 0);
  }
  address.elements.push_back(std::move(base));
  while (tokens_.accept(",")) address.elements.push_back(parse_operand());
  tokens_.expect("]");
  return address;
}

Operand InstructionParser::parse_group(Kind kind, std::string_view close) {
  const Tokens::Nesting nesting(tokens_);
  tokens_.take();
  Operand group{.kind = kind};
  if (kind == Kind::kList && tokens_.accept(close)) return group;
  do {
    group.elements.push_back(parse_operand());
  } while (tokens_.accept(","));
  tokens_.expect(close);
  return group;
}

}  // namespace warpsan::ptx
