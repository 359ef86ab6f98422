#include "ptx/constant.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "support/lanes.h"

namespace warpsan::ptx {
namespace {

using Type = Constant::Type;

Constant truth(bool value) { return {Type::kSigned, value ? 1U : 0U}; }
Constant real(double value) { return {Type::kFloat64, std::bit_cast<u64>(value)}; }

// How tightly a binary operator binds; 0 for any other token.
int precedence(const Token& token) {
  if (token.kind != Token::Kind::kPunctuation) return 0;
  switch (token.text[0]) {
    case '*':
    case '/':
    case '%':
      return 10;
    case '+':
    case '-':
      return 9;
    case '<':
    case '>':
      return token.is("<<") || token.is(">>") ? 8 : 7;
    case '=':
    case '!':
      return token.text.size() == 2 ? 6 : 0;
    case '&':
      return token.is("&") ? 5 : 2;
    case '^':
      return 4;
    case '|':
      return token.is("|") ? 3 : 1;
    default:
      return 0;
  }
}

[[noreturn]] void fail_not_integer(const Token& op) {
  fail(op, fmt::format("{} needs integer operands", describe(op)));
}

template <typename T>
std::optional<Constant> compare(const Token& op, T a, T b) {
  if (op.is("<")) return truth(a < b);
  if (op.is(">")) return truth(a > b);
  if (op.is("<=")) return truth(a <= b);
  if (op.is(">=")) return truth(a >= b);
  if (op.is("==")) return truth(a == b);
  if (op.is("!=")) return truth(a != b);
  return std::nullopt;
}

Constant apply_to_reals(const Token& op, double a, double b) {
  if (const auto result = compare(op, a, b)) return *result;
  if (op.is("+")) return real(a + b);
  if (op.is("-")) return real(a - b);
  if (op.is("*")) return real(a * b);
  if (op.is("/")) return real(a / b);
  fail_not_integer(op);
}

Constant shift(const Token& op, Constant value, u64 count) {
  if (op.is(">>") && value.type == Type::kSigned) {
    return {value.type, static_cast<u64>(static_cast<s64>(value.bits) >> std::min<u64>(count, 63))};
  }
  if (count >= 64) return {value.type, 0};
  return {value.type, op.is("<<") ? value.bits << count : value.bits >> count};
}

Constant divide(const Token& op, Type type, u64 a, u64 b) {
  if (b == 0) fail(op, "division by zero");
  // Unlike C's, PTX's remainder reads both operands as unsigned.
  if (op.is("%")) return {Type::kUnsigned, a % b};
  if (type == Type::kUnsigned) return {type, a / b};
  // Dividing the least integer by -1 would trap.
  if (static_cast<s64>(b) == -1) return {type, -a};
  return {type, static_cast<u64>(static_cast<s64>(a) / static_cast<s64>(b))};
}

Constant apply(const Token& op, Constant left, Constant right) {
  if (!left.is_integer() || !right.is_integer()) {
    return apply_to_reals(op, left.to_double(), right.to_double());
  }
  const bool is_signed = left.type == Type::kSigned && right.type == Type::kSigned;
  const Type type = is_signed ? Type::kSigned : Type::kUnsigned;
  const u64 a = left.bits;
  const u64 b = right.bits;
  if (op.is("+")) return {type, a + b};
  if (op.is("-")) return {type, a - b};
  if (op.is("*")) return {type, a * b};
  if (op.is("/") || op.is("%")) return divide(op, type, a, b);
  if (op.is("<<") || op.is(">>")) return shift(op, left, b);
  if (op.is("&")) return {type, a & b};
  if (op.is("|")) return {type, a | b};
  if (op.is("^")) return {type, a ^ b};
  if (op.is("&&")) return truth(a != 0 && b != 0);
  if (op.is("||")) return truth(a != 0 || b != 0);
  return *(is_signed ? compare(op, static_cast<s64>(a), static_cast<s64>(b)) : compare(op, a, b));
}

Constant negate(Constant value) {
  if (value.is_integer()) return {value.type, -value.bits};
  return {value.type, value.bits ^ (u64{1} << (value.type == Type::kFloat32 ? 31 : 63))};
}

Constant parse_literal(Tokens& tokens) {
  if (tokens.accept("WARP_SZ")) return {Type::kSigned, kWarpSize};
  if (tokens.at(Token::Kind::kFloat32)) return {Type::kFloat32, tokens.take().value};
  if (tokens.at(Token::Kind::kFloat64)) return {Type::kFloat64, tokens.take().value};
  const Token token = tokens.expect(Token::Kind::kInteger, "a value");
  return {token.is_unsigned ? Type::kUnsigned : Type::kSigned, token.value};
}

Constant parse_unary(Tokens& tokens) {
  if (!tokens.at(Token::Kind::kPunctuation)) return parse_literal(tokens);
  const Tokens::Nesting nesting(tokens);
  if (tokens.accept("+")) return parse_unary(tokens);
  if (tokens.accept("-")) return negate(parse_unary(tokens));
  if (tokens.at("!") || tokens.at("~")) {
    const Token op = tokens.take();
    const Constant value = parse_unary(tokens);
    if (!value.is_integer()) fail_not_integer(op);
    return op.is("!") ? truth(value.bits == 0) : Constant{Type::kUnsigned, ~value.bits};
  }
  if (!tokens.accept("(")) tokens.fail_expected("a value");
  if (tokens.at(".s64") || tokens.at(".u64")) {
    const Token cast = tokens.take();
    tokens.expect(")");
    const Constant value = parse_unary(tokens);
    if (!value.is_integer()) fail_not_integer(cast);
    return {cast.is(".s64") ? Type::kSigned : Type::kUnsigned, value.bits};
  }
  const Constant value = parse_constant(tokens);
  tokens.expect(")");
  return value;
}

Constant parse_binary(Tokens& tokens, int weakest) {
  Constant left = parse_unary(tokens);
  while (precedence(tokens.peek()) >= weakest) {
    const Token op = tokens.take();
    left = apply(op, left, parse_binary(tokens, precedence(op) + 1));
  }
  return left;
}

}  // namespace

double Constant::to_double() const {
  if (type == Type::kFloat64) return std::bit_cast<double>(bits);
  if (type == Type::kFloat32) return std::bit_cast<float>(static_cast<u32>(bits));
  return type == Type::kSigned ? static_cast<double>(static_cast<s64>(bits)) : static_cast<double>(bits);
}

Constant parse_constant(Tokens& tokens) {
  const Constant condition = parse_binary(tokens, 1);
  if (!tokens.at("?")) return condition;
  const Tokens::Nesting nesting(tokens);
  const Token op = tokens.take();
  if (!condition.is_integer()) fail(op, "`?` needs an integer condition");
  const Constant if_true = parse_constant(tokens);
  tokens.expect(":");
  const Constant if_false = parse_constant(tokens);
  // Unlike C, ptxas does not bring the two to a common type.
  return condition.bits != 0 ? if_true : if_false;
}

u64 parse_integer(Tokens& tokens) {
  const Token first = tokens.peek();
  const Constant value = parse_constant(tokens);
  if (!value.is_integer()) fail(first, "expected an integer, found a floating-point value");
  return value.bits;
}

u64 parse_offset(Tokens& tokens) { return tokens.at("+") || tokens.at("-") ? parse_integer(tokens) : 0; }

}  // namespace warpsan::ptx
