// `mma`, `wmma.mma` and `wgmma.mma_async`, dense and sparse.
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

bool is_narrow_float(Element type) { return type >= Element::kE4m3 && type <= Element::kE2m1; }

bool can_accumulate(Element factor, Element sum) {
  if (isa::is_integer(factor)) return factor != Element::kS32 && sum == Element::kS32;
  if (factor == Element::kF64) return sum == Element::kF64;
  if (sum == Element::kF16) return factor == Element::kF16 || is_fp8(factor);
  return factor != Element::kF32 && (is_fp8(factor) || !is_narrow_float(factor)) && sum == Element::kF32;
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

// For an `mma` with a `.kind`.
ProductTypes take_narrow_types(Statement& statement, ProductKind kind) {
  const std::vector<Element> types = take_elements(statement);
  if (types.size() != 4 || !is_narrow_float(types[1]) || !is_narrow_float(types[2]) || types[0] != types[3] ||
      (types[0] != Element::kF32 && (types[0] != Element::kF16 || kind.scaling.count != 0))) {
    statement.fail_form();
  }
  if (!kind.is_packed) return {types[0], types[1], types[2], types[3]};
  if (types[1] != Element::kE2m1 || types[2] != Element::kE2m1) statement.fail_form();
  return {types[0], Element::kPackedE2m1, Element::kPackedE2m1, types[3]};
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

Fragments fragments_of(ProductTypes types, const isa::Product& product) {
  const isa::Shape shape = product.shape;
  return {isa::fragment_of_a(types.a, {shape.m, shape.n, product.stored_depth()}),
          isa::fragment_of_b(types.b, shape), isa::fragment_of_c(types.c, shape),
          isa::fragment_of_c(types.d, shape)};
}

std::shared_ptr<const isa::Product> with_fragments(isa::Product product, const Fragments& fragments) {
  const isa::Shape shape = product.shape;
  product.a = {fragments.a, isa::kBandRows, product.stored_depth()};
  product.b = {fragments.b, shape.k, shape.n};
  product.c = {fragments.c, isa::kBandRows, shape.n};
  product.d = {fragments.d, isa::kBandRows, shape.n};
  return std::make_shared<const isa::Product>(std::move(product));
}

void emit_product(Builder& builder, Matrix matrix, const Words& d, const std::array<Words, 5>& operands) {
  matrix.a_slots = operands[0].size();
  matrix.b_slots = operands[1].size();
  matrix.selector_slots = operands[2].size();
  Words sources;
  for (const Words& words : operands) std::ranges::copy(words, std::back_inserter(sources));
  emit_matrix(builder, std::move(matrix), d, std::move(sources));
}

void emit_in_registers(Body& body, const Statement& statement, isa::Product product,
                       const Fragments& fragments, const Words& selectors = {}) {
  const auto read = [&](size_t index, const Fragment& fragment) {
    const u32 copies = statement.is("wmma") && index != 3 ? wmma_copies(fragment) : 1;
    return read_fragment(body, statement.operand(index), fragment.words(), fragment.type, copies);
  };
  const Words d = place_for_fragment(body, statement.operand(0), fragments.d.words(), fragments.d.type);
  emit_product(body.builder, {.product = with_fragments(std::move(product), fragments)}, d,
               {read(1, fragments.a), read(2, fragments.b), selectors, read(3, fragments.c), {kOne}});
}

bool is_mma_shape(isa::Shape shape, Element type) {
  const u32 bits = shape.k * std::min(isa::width_of(type), 32U);
  if (shape.n != 8) return false;
  if (shape.m == 8) return bits == 128 && (isa::is_integer(type) || type == Element::kF64);
  return shape.m == 16 && (bits == 128 || bits == 256 || (bits == 512 && type == Element::kF64));
}

// `stored` is the shape of what the registers hold of A.
bool is_sparse_shape(isa::Shape stored, Element type) {
  if (stored.m != 16 || type == Element::kF64 || type == Element::kB1) return false;
  return is_mma_shape(stored, type) && (!is_fp8(type) || stored.k == 32);
}

// An H100 has no FP8 `mma`. It multiplies the low halves of all registers of A, and then the high ones.
void order_by_halves(Fragments& fragments, isa::Product& product) {
  const auto reorder = [](u32& k, u32 depth, u32 run) {
    k = k % run + k / (2 * run) * run + k / run % 2 * (depth / 2);
  };
  const u32 run_of_b = product.sparsity ? 4 : 2;
  for (Cell& cell : fragments.a.lanes) reorder(cell.column, product.stored_depth(), 2);
  for (Cell& cell : fragments.a.elements) reorder(cell.column, product.stored_depth(), 2);
  for (Cell& cell : fragments.b.lanes) reorder(cell.row, product.shape.k, run_of_b);
  for (Cell& cell : fragments.b.elements) reorder(cell.row, product.shape.k, run_of_b);
  if (!product.sparsity) return;
  const auto chunks = product.sparsity->chunks;
  for (u32 chunk = 0; chunk < chunks.size(); ++chunk) {
    u32 place = chunk;
    reorder(place, chunks.size(), 1);
    product.sparsity->chunks[place] = chunks[chunk];
  }
}

void translate_quad_pairs(Body& body, const Statement& statement, isa::Product product, ProductTypes types,
                          const std::vector<bool>& layouts) {
  statement.finish(4);
  product.shape = isa::kQuadPairs;
  product.summation = isa::Summation::kOneByOne;
  emit_in_registers(body, statement, std::move(product),
                    {isa::quad_pairs_of_a(layouts[0]), isa::quad_pairs_of_b(layouts[1]),
                     isa::quad_pairs_of_c(types.c), isa::quad_pairs_of_c(types.d)});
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
  const bool is_sparse = statement.take("sp");
  const ProductTypes types = take_product_types(statement);
  isa::Product product = take_product(statement, types);
  isa::Shape& shape = product.shape;
  const u32 width = isa::width_of(types.a);
  if (shape.m != 64 || shape.n == 0 || shape.n % 8 != 0 || shape.n > isa::Tiles::kMostColumns ||
      shape.k * width != (is_sparse ? 2 : 1) * kLineBits || width < 8 || width > 32 ||
      (is_sparse && types.a == Element::kB1)) {
    statement.fail_form();
  }
  shape.m = isa::kBandRows;

  const bool has_shared_a =
      statement.operand_count() > 1 && statement.operand(1).kind != ptx::Operand::Kind::kVector;
  const size_t adds_c = is_sparse ? 5 : 3;  // the operand, which the signs and the transposes follow
  const size_t signs = isa::is_integer(types.a) ? 0 : 2;
  const size_t transposes = width != 16 ? 0 : (has_shared_a ? 2 : 1);
  statement.finish(adds_c + 1 + signs + transposes);
  product.negates =
      signs != 0 && chooses(statement, adds_c + 1, 1, -1) != chooses(statement, adds_c + 2, 1, -1);
  const auto major = [&](size_t index) {
    return transposes != 0 && chooses(statement, index, 0, 1) ? Major::kMn : Major::kK;
  };

  const Words selectors =
      is_sparse ? Words{read_metadata(body, statement, 3, product, types.a, false)} : Words();
  const Fragment sums = isa::fragment_of_c(types.d, shape);
  const Fragments fragments{
      isa::fragment_of_a(types.a, {shape.m, shape.n, product.stored_depth()}), {.type = types.b}, sums, sums};
  const Words a = has_shared_a ? body.read(statement.operand(1), kDoubleWord)
                               : read_fragment(body, statement.operand(1), fragments.a.words(), types.a);
  const Words d = place_for_fragment(body, statement.operand(0), sums.words(), types.d);
  emit_product(body.builder,
               {.product = with_fragments(product, fragments),
                .a_major = has_shared_a ? major(adds_c + 3) : Major::kNone,
                .b_major = major(statement.operand_count() - 1)},
               d,
               {a, body.read(statement.operand(2), kDoubleWord), selectors, d,
                body.read(statement.operand(adds_c), kPredicate)});
}

}  // namespace

void translate_mma(Body& body, Statement& statement) {
  const std::optional<bool> sparse_order = take_sparsity(statement);
  const ProductKind kind = take_product_kind(statement);
  const ProductTypes types =
      kind.has_narrow_floats ? take_narrow_types(statement, kind) : take_product_types(statement);
  isa::Product product = take_product(statement, types);
  const std::vector<bool> layouts = take_layouts(statement);
  const isa::Shape shape = product.shape;
  if (types.a == Element::kF16 && shape == isa::Shape{8, 8, 4} && layouts.size() == 2 && !sparse_order)
    return translate_quad_pairs(body, statement, std::move(product), types, layouts);
  const isa::Shape stored{shape.m, shape.n, sparse_order ? shape.k / 2 : shape.k};
  const bool has_shape =
      sparse_order ? shape.k % 2 == 0 && is_sparse_shape(stored, types.a) : is_mma_shape(shape, types.a);
  if (layouts != std::vector{true, false} || !has_shape ||
      (kind.has_narrow_floats && stored.k * isa::width_of(types.a) != 256))
    statement.fail_form();

  const size_t first_scale = sparse_order ? 6 : 4;
  statement.finish(first_scale + (kind.scaling.count != 0 ? 4 : 0));
  Words selectors;
  if (sparse_order) selectors.push_back(read_metadata(body, statement, 4, product, types.a, *sparse_order));
  if (kind.scaling.count != 0)
    std::ranges::copy(read_scales(body, statement, first_scale), std::back_inserter(selectors));
  product.scaling = kind.scaling;

  Fragments fragments = fragments_of(types, product);
  if (kind.has_narrow_floats) {
    product.summation = isa::Summation::kInDoubles;
  } else if (is_fp8(types.a)) {
    product.summation = isa::Summation::kThroughHalves;
    product.block /= 2;
    order_by_halves(fragments, product);
  }
  emit_in_registers(body, statement, product, fragments, selectors);
}

void translate_wmma(Body& body, Statement& statement) {
  if (!statement.take("mma")) return translate_wmma_transfer(body, statement);
  const ProductTypes types = take_product_types(statement);
  isa::Product product = take_product(statement, types);
  // The loads have dealt with the layouts.
  if (take_layouts(statement).size() != 2 || !is_wmma_shape(product.shape, types.a)) statement.fail_form();
  if (types.a == Element::kTf32) product.block /= 2;
  statement.finish(4);
  emit_in_registers(body, statement, product, fragments_of(types, product));
}

void translate_wgmma(Body& body, Statement& statement) {
  if (statement.take("mma_async")) return translate_warpgroup_product(body, statement);
  translate_product_group(body, statement);
}

}  // namespace warpsan::lower
