// `mma`, `wmma.mma` and `wgmma.mma_async`.
#include <algorithm>

#include "isa/product.h"
#include "lower/translate/instructions.h"
#include "lower/translate/matrices.h"

namespace warpsan::lower {
namespace {

using isa::Cell;
using isa::Element;
using isa::Fragment;

struct ProductTypes {
  Element d;
  Element a;
  Element b;
  Element c;
};

struct Fragments {
  Fragment a;
  Fragment b;
  Fragment c;
  Fragment d;
};

bool is_fp8(Element type) { return type == Element::kE4m3 || type == Element::kE5m2; }

bool can_accumulate(Element factor, Element sum) {
  if (isa::is_integer(factor)) return factor != Element::kS32 && sum == Element::kS32;
  if (factor == Element::kF64) return sum == Element::kF64;
  if (sum == Element::kF16) return factor == Element::kF16 || is_fp8(factor);
  return factor != Element::kF32 && sum == Element::kF32;
}

// Only signedness, or the kind of FP8, may differ.
bool can_multiply(Element a, Element b) {
  if (a == b || (is_fp8(a) && is_fp8(b))) return true;
  return isa::is_integer(a) && isa::is_integer(b) && isa::width_of(a) == isa::width_of(b) &&
         a != Element::kB1 && b != Element::kB1;
}

ProductTypes take_product_types(Statement& statement) {
  std::vector<Element> types = take_elements(statement);
  if (statement.is("wgmma") && types.size() == 3) types.push_back(types[0]);
  if (statement.is("wmma") && types.size() == 2) types.insert(types.begin() + 1, 2, Element::kF16);
  if (types.size() != 4) statement.fail_form();
  const ProductTypes result{types[0], types[1], types[2], types[3]};
  const bool is_valid =
      can_multiply(result.a, result.b) && can_accumulate(result.a, result.d) &&
      (result.c == result.d || (result.a == Element::kF16 && can_accumulate(result.a, result.c)));
  if (!is_valid) statement.fail_form();
  return result;
}

// Takes the shape, and the modifiers that change the arithmetic.
isa::Product take_product(Statement& statement, ProductTypes types) {
  isa::Product product{.shape = take_matrix_shape(statement, types.a)};
  product.block = product.shape.k;
  if (types.a == Element::kB1) {
    statement.require<bool>({{"popc", true}});
    product.counts_differences = statement.require<bool>({{"xor", true}, {"and", false}});
  } else if (isa::is_integer(types.a)) {
    product.saturates = statement.take("satfinite");
  } else if (types.a == Element::kF64) {
    product.rounding = isa::variant_of(statement.take_any({"rn", "rz", "rm", "rp"}));
  }
  return product;
}

Fragments fragments_of(ProductTypes types, isa::Shape shape) {
  return {isa::fragment_of_a(types.a, shape), isa::fragment_of_b(types.b, shape),
          isa::fragment_of_c(types.c, shape), isa::fragment_of_c(types.d, shape)};
}

std::shared_ptr<const isa::Product> with_fragments(isa::Product product, const Fragments& fragments) {
  const isa::Shape shape = product.shape;
  product.a = {fragments.a, isa::kBandRows, shape.k};
  product.b = {fragments.b, shape.k, shape.n};
  product.c = {fragments.c, isa::kBandRows, shape.n};
  product.d = {fragments.d, isa::kBandRows, shape.n};
  return std::make_shared<const isa::Product>(std::move(product));
}

void emit_product(Builder& builder, Matrix matrix, const Words& d, const std::array<Words, 4>& operands) {
  matrix.a_slots = operands[0].size();
  matrix.b_slots = operands[1].size();
  Words sources;
  for (const Words& words : operands) std::ranges::copy(words, std::back_inserter(sources));
  emit_matrix(builder, std::move(matrix), d, std::move(sources));
}

void emit_in_registers(Body& body, const Statement& statement, isa::Product product,
                       const Fragments& fragments) {
  statement.finish(4);
  const auto read = [&](size_t index, const Fragment& fragment) {
    const u32 copies = statement.is("wmma") && index != 3 ? wmma_copies(fragment) : 1;
    return read_fragment(body, statement.operand(index), fragment.words(), fragment.type, copies);
  };
  const Words d = place_for_fragment(body, statement.operand(0), fragments.d.words(), fragments.d.type);
  emit_product(body.builder, {.product = with_fragments(std::move(product), fragments)}, d,
               {read(1, fragments.a), read(2, fragments.b), read(3, fragments.c), {kOne}});
}

bool is_mma_shape(isa::Shape shape, Element type) {
  const u32 bits = shape.k * std::min(isa::width_of(type), 32U);
  if (shape.n != 8) return false;
  if (shape.m == 8) return bits == 128 && (isa::is_integer(type) || type == Element::kF64);
  return shape.m == 16 && (bits == 128 || bits == 256 || (bits == 512 && type == Element::kF64));
}

// An H100 has no FP8 `mma`. It multiplies the low halves of all registers, and then the high ones.
void order_by_halves(Fragments& fragments, u32 depth) {
  const auto reorder = [&](u32& k) { k = k % 2 + k / 4 * 2 + k / 2 % 2 * (depth / 2); };
  for (Cell& cell : fragments.a.lanes) reorder(cell.column);
  for (Cell& cell : fragments.a.elements) reorder(cell.column);
  for (Cell& cell : fragments.b.lanes) reorder(cell.row);
  for (Cell& cell : fragments.b.elements) reorder(cell.row);
}

// Whether an operand that has to be one of two literals is the second.
bool chooses(const Statement& statement, size_t index, s64 usual, s64 other) {
  const ptx::Operand& operand = statement.operand(index);
  const auto value = static_cast<s64>(operand.value);
  if (operand.kind != ptx::Operand::Kind::kInteger || (value != usual && value != other))
    fail_invalid("operand {} of `{}` has to be {} or {}", index + 1, statement.spelling(), usual, other);
  return value == other;
}

void translate_warpgroup_product(Body& body, Statement& statement) {
  constexpr u32 kLineBits = 256;
  const ProductTypes types = take_product_types(statement);
  isa::Product product = take_product(statement, types);
  isa::Shape& shape = product.shape;
  const u32 width = isa::width_of(types.a);
  if (shape.m != 64 || shape.n == 0 || shape.n % 8 != 0 || shape.n > isa::Tiles::kMostColumns ||
      shape.k * width != kLineBits || width < 8 || width > 32) {
    statement.fail_form();
  }
  shape.m = isa::kBandRows;

  const bool has_shared_a =
      statement.operand_count() > 1 && statement.operand(1).kind != ptx::Operand::Kind::kVector;
  const size_t signs = isa::is_integer(types.a) ? 0 : 2;
  const size_t transposes = width != 16 ? 0 : (has_shared_a ? 2 : 1);
  statement.finish(4 + signs + transposes);
  product.negates = signs != 0 && chooses(statement, 4, 1, -1) != chooses(statement, 5, 1, -1);
  const auto major = [&](size_t index) {
    return transposes != 0 && chooses(statement, index, 0, 1) ? Major::kMn : Major::kK;
  };

  const Fragment sums = isa::fragment_of_c(types.d, shape);
  const Fragments fragments{isa::fragment_of_a(types.a, shape), {.type = types.b}, sums, sums};
  const Words a = has_shared_a ? body.read(statement.operand(1), kDoubleWord)
                               : read_fragment(body, statement.operand(1), fragments.a.words(), types.a);
  const Words d = place_for_fragment(body, statement.operand(0), sums.words(), types.d);
  emit_product(
      body.builder,
      {.product = with_fragments(product, fragments),
       .a_major = has_shared_a ? major(6) : Major::kNone,
       .b_major = major(statement.operand_count() - 1)},
      d, {a, body.read(statement.operand(2), kDoubleWord), d, body.read(statement.operand(3), kPredicate)});
}

}  // namespace

void translate_mma(Body& body, Statement& statement) {
  const ProductTypes types = take_product_types(statement);
  isa::Product product = take_product(statement, types);
  const std::vector<bool> layouts = take_layouts(statement);
  if (types.a == Element::kF16 && product.shape == isa::Shape{8, 8, 4} && layouts.size() == 2) {
    product.shape = isa::kQuadPairs;
    product.summation = isa::Summation::kOneByOne;
    return emit_in_registers(body, statement, product,
                             {isa::quad_pairs_of_a(layouts[0]), isa::quad_pairs_of_b(layouts[1]),
                              isa::quad_pairs_of_c(types.c), isa::quad_pairs_of_c(types.d)});
  }
  if (layouts != std::vector{true, false} || !is_mma_shape(product.shape, types.a)) statement.fail_form();
  Fragments fragments = fragments_of(types, product.shape);
  if (is_fp8(types.a)) {
    product.summation = isa::Summation::kThroughHalves;
    product.block /= 2;
    order_by_halves(fragments, product.shape.k);
  }
  emit_in_registers(body, statement, product, fragments);
}

void translate_wmma(Body& body, Statement& statement) {
  if (!statement.take("mma")) return translate_wmma_transfer(body, statement);
  const ProductTypes types = take_product_types(statement);
  isa::Product product = take_product(statement, types);
  // The loads have dealt with the layouts.
  if (take_layouts(statement).size() != 2 || !is_wmma_shape(product.shape, types.a)) statement.fail_form();
  if (types.a == Element::kTf32) product.block /= 2;
  emit_in_registers(body, statement, product, fragments_of(types, product.shape));
}

void translate_wgmma(Body& body, Statement& statement) {
  if (statement.take("mma_async")) return translate_warpgroup_product(body, statement);
  translate_product_group(body, statement);
}

}  // namespace warpsan::lower
