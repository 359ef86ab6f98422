#include "ptx/declaration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ptx/constant.h"
#include "ptx/limits.h"

namespace warpsan::ptx {
namespace {

struct ScalarType {
  std::string_view name;
  u32 bits;
  bool is_float = false;  // whether numbers are converted; the narrower floats are given as bits
};

constexpr auto kTypes = std::to_array<ScalarType>({
    {".pred", 1},   {".b8", 8},     {".b16", 16},    {".b32", 32},       {".b64", 64},
    {".b128", 128}, {".u8", 8},     {".u16", 16},    {".u32", 32},       {".u64", 64},
    {".s8", 8},     {".s16", 16},   {".s32", 32},    {".s64", 64},       {".f16", 16},
    {".bf16", 16},  {".f16x2", 32}, {".bf16x2", 32}, {".f32", 32, true}, {".f64", 64, true},
});

std::optional<Space> space_named(const Token& token) {
  if (token.is(".reg")) return Space::kReg;
  if (token.is(".param")) return Space::kParam;
  if (token.is(".local")) return Space::kLocal;
  if (token.is(".shared")) return Space::kShared;
  if (token.is(".const")) return Space::kConst;
  if (token.is(".global")) return Space::kGlobal;
  return std::nullopt;
}

void reject_reference(const Token& token) {
  if (token.is(".tex") || token.is(".texref") || token.is(".samplerref") || token.is(".surfref")) {
    fail(token, fmt::format("texture and surface references ({}) are not supported", describe(token)),
         Error::Kind::kUnsupported);
  }
}

u64 checked_size(const Token& at, u64 count, u64 stride) {
  if (count > kLargestVariable / stride)
    fail(at, "a variable may take at most " + spell_size(kLargestVariable), Error::Kind::kLimit);
  return count * stride;
}

bool is_symbol(const Token& token) { return token.kind == Token::Kind::kName && !token.is("WARP_SZ"); }

// Which byte the mask of `0xFF00(x)` selects.
u32 masked_byte(const Token& mask) {
  const u32 byte = static_cast<u32>(std::countr_zero(mask.value)) / 8;
  if (mask.value == 0 || mask.value != u64{0xFF} << (8 * byte)) {
    fail(mask, fmt::format("the mask {} does not select one byte", describe(mask)));
  }
  return byte;
}

u64 encode(const Token& at, Constant value, const Specifiers& type) {
  if (value.is_integer() && !type.is_float) return value.bits;
  // ptxas takes a 0f literal as bits even where there is room for a double.
  if (value.type == Constant::Type::kFloat32 && (type.bits == 32 || type.bits == 64)) return value.bits;
  if (type.bits == 64) return std::bit_cast<u64>(value.to_double());
  if (type.bits != 32) fail(at, fmt::format("a floating-point value cannot initialise {} bits", type.bits));
  return std::bit_cast<u32>(static_cast<float>(value.to_double()));
}

}  // namespace

bool starts_declaration(const Token& token) { return space_named(token) || token.is(".tex"); }

Specifiers DeclarationParser::parse_specifiers() {
  reject_reference(tokens_.peek());
  const auto space = space_named(tokens_.peek());
  if (!space) tokens_.fail_expected("a state space");
  tokens_.take();

  Specifiers result{.space = *space};
  while (tokens_.at(Token::Kind::kDirective)) {
    const Token token = tokens_.take();
    reject_reference(token);
    if (const auto* type = std::ranges::find(kTypes, token.text, &ScalarType::name); type != kTypes.end()) {
      if (result.bits != 0) fail(token, "a declaration has only one type");
      if (type->bits == 1 && *space != Space::kReg) fail(token, "only a register can be a predicate");
      result.bits = type->bits;
      result.is_float = type->is_float;
    } else if (token.is(".v2") || token.is(".v4") || token.is(".v8")) {
      result.vector_length = token.text[2] - '0';
    } else if (token.is(".align")) {
      result.alignment = parse_alignment();
    } else if (token.is(".attribute")) {
      result.is_managed |= parse_attributes();
    } else if (token.is(".ptr")) {
      parse_pointee();
    } else {
      fail(token, fmt::format("unknown type {}", describe(token)));
    }
  }
  if (result.bits == 0) tokens_.fail_expected("a type");
  return result;
}

bool DeclarationParser::parse_attributes() {
  bool is_managed = false;
  tokens_.expect("(");
  do {
    const Token attribute = tokens_.expect(Token::Kind::kDirective, "an attribute");
    if (!attribute.is(".managed")) {
      fail(attribute, fmt::format("the attribute {} is not supported", describe(attribute)),
           Error::Kind::kUnsupported);
    }
    is_managed = true;
  } while (tokens_.accept(","));
  tokens_.expect(")");
  return is_managed;
}

u32 DeclarationParser::parse_alignment() {
  const Token token = tokens_.peek();
  const u32 alignment = tokens_.expect_u32("an alignment");
  if (!std::has_single_bit(alignment)) fail(token, "an alignment must be a power of two");
  return alignment;
}

// The space and alignment after `.ptr` are hints about the memory pointed at, not about the parameter.
void DeclarationParser::parse_pointee() {
  if (space_named(tokens_.peek())) tokens_.take();
  if (tokens_.accept(".align")) parse_alignment();
}

Variable DeclarationParser::parse_variable(const Specifiers& specifiers, const Token& name) {
  if (tokens_.at("<")) {
    fail(tokens_.peek(), "ranges of names are supported only for registers", Error::Kind::kUnsupported);
  }
  dimensions_.clear();
  while (tokens_.accept("[")) {
    const Token first = tokens_.peek();
    const u64 count = tokens_.at("]") ? 0 : parse_integer(tokens_);
    if (count == 0 && !dimensions_.empty()) fail(first, "only the first dimension may be left open");
    dimensions_.push_back({.count = count});
    tokens_.expect("]");
  }
  if (specifiers.vector_length > 1) dimensions_.push_back({.count = specifiers.vector_length});

  const u32 natural_alignment = specifiers.bits / 8 * specifiers.vector_length;
  Variable variable{.name = std::string(name.text),
                    .space = specifiers.space,
                    .size = specifiers.bits / 8,
                    .alignment = specifiers.alignment != 0 ? specifiers.alignment : natural_alignment,
                    .is_array = !dimensions_.empty(),
                    .is_managed = specifiers.is_managed,
                    .line = name.line};
  for (std::size_t level = dimensions_.size(); level-- > 0;) {
    dimensions_[level].stride = variable.size;
    variable.size = checked_size(name, dimensions_[level].count, variable.size);
  }
  if (!tokens_.at("=")) return variable;

  if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
    fail(tokens_.peek(), "only `.global` and `.const` variables can have an initialiser");
  }
  tokens_.take();
  if (dimensions_.empty()) {
    parse_scalar(variable, specifiers, 0);
  } else if (const u64 items = parse_list(variable, specifiers, 0, 0); variable.size == 0) {
    variable.size = checked_size(name, items, dimensions_[0].stride);
  }
  return variable;
}

u64 DeclarationParser::parse_list(Variable& variable, const Specifiers& specifiers, std::size_t level,
                                  u64 offset) {
  const Tokens::Nesting nesting(tokens_);
  const Dimension dimension = dimensions_[level];
  tokens_.expect("{");
  if (tokens_.accept("}")) return 0;
  u64 items = 0;
  do {
    if (dimension.count != 0 && items == dimension.count) {
      fail(tokens_.peek(), fmt::format("too many initialisers: there is room for {}", dimension.count));
    }
    const u64 item_offset = offset + checked_size(tokens_.peek(), items++, dimension.stride);
    if (level + 1 < dimensions_.size()) {
      parse_list(variable, specifiers, level + 1, item_offset);
    } else {
      parse_scalar(variable, specifiers, item_offset);
    }
  } while (tokens_.accept(","));
  tokens_.expect("}");
  return items;
}

void DeclarationParser::parse_scalar(Variable& variable, const Specifiers& specifiers, u64 offset) {
  const Token first = tokens_.peek();
  const u32 bytes = specifiers.bits / 8;
  const bool may_be_mask = first.text.starts_with("0x") || first.text.starts_with("0X");
  u64 value = 0;
  if (is_symbol(first)) {
    if (specifiers.is_float || (bytes != 4 && bytes != 8)) {
      fail(first, "an address needs an integer type of 32 or 64 bits, or a byte mask");
    }
    variable.relocations.push_back(parse_address(offset, bytes));
  } else if (may_be_mask && tokens_.peek_second().is("(")) {
    const u32 byte = masked_byte(tokens_.take());
    tokens_.expect("(");
    if (is_symbol(tokens_.peek())) {
      variable.relocations.push_back(parse_address(offset, 1));
      variable.relocations.back().first_byte = byte;
    } else {
      value = (parse_integer(tokens_) >> (8 * byte)) & 0xFF;
    }
    tokens_.expect(")");
  } else {
    value = encode(first, parse_constant(tokens_), specifiers);
  }
  store(variable, offset, value, bytes);
}

Relocation DeclarationParser::parse_address(u64 offset, u32 bytes) {
  Relocation relocation{.offset = offset, .bytes = bytes};
  Token symbol = tokens_.take();
  if (symbol.is("generic") && tokens_.accept("(")) {
    symbol = tokens_.expect(Token::Kind::kName, "a variable's name");
    tokens_.expect(")");
  }
  relocation.symbol = symbol.text;
  relocation.addend = static_cast<s64>(parse_offset(tokens_));
  return relocation;
}

// Offsets only grow within a variable, so this always appends.
void DeclarationParser::store(Variable& variable, u64 offset, u64 value, u32 bytes) {
  initialised_bytes_ += offset + bytes - variable.initial.size();
  if (initialised_bytes_ > kMostInitialisedBytes) {
    fail(tokens_.peek(), "a module's initialisers may take at most " + spell_size(kMostInitialisedBytes),
         Error::Kind::kLimit);
  }
  variable.initial.resize(offset);
  for (u32 i = 0; i < bytes; ++i, value >>= 8) variable.initial.push_back(static_cast<u8>(value));
}

}  // namespace warpsan::ptx
