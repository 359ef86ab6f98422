#include "machine/tmem/product_form.h"

#include <fmt/core.h>

#include "isa/product.h"

namespace warpsan::machine {
namespace {

using Family = TmemOp::Family;
using isa::FactorType;
using isa::SumType;

class InstructionDescriptor {
 public:
  explicit InstructionDescriptor(u32 bits) : bits_(bits) {}

  u32 field(u32 position, u32 width) const { return bits_ >> position & low_bits(width); }
  bool has(u32 position) const { return field(position, 1) != 0; }

 private:
  u32 bits_;
};

bool has_packed_nibbles(Family family) { return family == Family::kMxF4 || family == Family::kMxF4Nvf4; }

std::optional<FactorType> factor_type(Family family, u32 code) {
  using enum FactorType;
  using Codes = std::array<std::optional<FactorType>, 8>;
  if (family == Family::kF16) return Codes{kF16, kBf16}[code];
  if (family == Family::kTf32) return Codes{std::nullopt, std::nullopt, kTf32}[code];
  if (family == Family::kI8) return Codes{kU8, kS8}[code];
  if (has_packed_nibbles(family)) return Codes{std::nullopt, kE2m1}[code];
  return Codes{kE4m3, kE5m2, std::nullopt, kE2m3, kE3m2, kE2m1}[code];
}

std::optional<SumType> sum_type(const TmemOp& op, u32 code, FactorType a, FactorType b) {
  if (op.scales != 0) return SumType::kF32;
  if (op.family == Family::kI8) return code == 2 ? std::optional(SumType::kS32) : std::nullopt;
  if (code == 1) return SumType::kF32;
  const bool allows_halves = op.family == Family::kF8f6f4 || (a == FactorType::kF16 && b == FactorType::kF16);
  return code == 0 && allows_halves ? std::optional(SumType::kF16) : std::nullopt;
}

bool is_valid_shape(const TmemOp& op, u32 m, u32 n) {
  if (op.is_weight_stationary)
    return (m == 32 || m == 64 || m == 128) && (n == 64 || n == 128 || (n == 256 && !op.is_sparse));
  const bool needs_all_lanes = op.shifts_a || (op.scales != 0 && (!op.is_for_pair() || op.is_sparse));
  const bool has_valid_rows =
      m == kTmemLanes * op.blocks || (2 * m == kTmemLanes * op.blocks && !needs_all_lanes);
  const bool has_wide_steps = op.family == Family::kI8 && (op.is_for_pair() || n > 32);
  const u32 step = (has_wide_steps ? 16 : 8) * op.blocks;
  return has_valid_rows && n != 0 && n <= isa::Tiles::kMostColumns && n % step == 0;
}

// A dense line is two pieces.
SharedMatrix::Format format_of(Family family, FactorType type, bool is_transposed) {
  const u32 bits = isa::bits_in(type);
  const u32 per_piece =
      8 * SharedMatrix::kPieceBytes / (has_packed_nibbles(family) ? bits : std::max(bits, 8U));
  return {bits, per_piece, 2 * per_piece, !is_transposed};
}

Result<void> decode_factors(ProductForm& form, const TmemOp& op, InstructionDescriptor descriptor) {
  const std::optional<FactorType> a = factor_type(op.family, descriptor.field(7, 3));
  const std::optional<FactorType> b = factor_type(op.family, descriptor.field(10, 3));
  const std::optional<SumType> sum = a && b ? sum_type(op, descriptor.field(4, 2), *a, *b) : std::nullopt;
  if (!a || !b || !sum) return invalid("the types in its instruction descriptor do not go with its `.kind`");
  const bool transposes_a = descriptor.has(15);
  const bool transposes_b = descriptor.has(16);
  if (has_packed_nibbles(op.family) && (transposes_a || transposes_b))
    return invalid("its `.kind` cannot transpose a matrix");
  if (op.has_a_in_tmem && transposes_a) return invalid("an A in tensor memory cannot be transposed");
  if (op.family == Family::kI8 && descriptor.field(13, 2) != 0)
    return invalid("`.kind::i8` cannot negate a matrix");

  form.a = {*a, format_of(op.family, *a, transposes_a)};
  form.b = {*b, format_of(op.family, *b, transposes_b)};
  const u32 dense_depth = form.b.format.depth;
  if (op.is_sparse) form.b.format.depth *= 2;
  form.negates = descriptor.has(13) != descriptor.has(14);
  form.arithmetic = {.sum = *sum,
                     .depth = form.b.format.depth,
                     .block = std::min(dense_depth, 32U),
                     .sum_shift = op.sum_shift,
                     .saturates = descriptor.has(3)};
  return {};
}

Result<void> decode_scales(ProductForm& form, const TmemOp& op, InstructionDescriptor descriptor) {
  if (op.scales == 0) return {};
  if (descriptor.has(31)) return invalid("only `sm_103a` has products with a K of 96");
  form.scale_type = descriptor.has(23) ? isa::ScaleType::kUe8m0 : isa::ScaleType::kUe4m3;
  if (form.scale_type == isa::ScaleType::kUe4m3 && op.scales != 4)
    return invalid("scale factors of `ue4m3` need blocks of 16");
  form.a.scale_byte = descriptor.field(29, 2);
  form.b.scale_byte = descriptor.field(4, 2);
  if (form.a.scale_byte % op.scales == 0 && form.b.scale_byte % op.scales == 0) return {};
  return invalid(fmt::format("the ids of its scale factors have to be multiples of {}", op.scales));
}

}  // namespace

Result<ProductForm> ProductForm::decode(const TmemOp& op, u32 descriptor) {
  const InstructionDescriptor fields(descriptor);
  if (fields.has(2) != op.is_sparse)
    return invalid(
        "the sparsity bit of its instruction descriptor has to be set if and only if it has `.sp`");
  const u32 m = 16 * fields.field(24, 5);
  const u32 n = 8 * fields.field(17, 6);
  if (!is_valid_shape(op, m, n))
    return invalid(fmt::format(
        "its instruction descriptor has M = {} and N = {}, which is no shape of this form", m, n));
  ProductForm form{.rows = m / op.blocks, .columns = n};
  form.has_idle_lanes =
      form.rows < kTmemLanes && !op.is_weight_stationary && (!op.is_for_pair() || op.is_sparse);
  if (op.family == Family::kF16 || op.family == Family::kTf32) form.metadata_column = fields.field(0, 2);
  return decode_factors(form, op, fields).and_then([&] { return decode_scales(form, op, fields); }).map([&] {
    return form;
  });
}

// With fewer rows than lanes, either half of each quarter is idle, or the rows repeat and share out the
// columns.
std::vector<ProductForm::Band> ProductForm::bands(u32 first_lane) const {
  std::vector<Band> all;
  for (u32 lane = first_lane; lane < kTmemLanes; lane += has_idle_lanes ? kWarpSize : isa::kBandRows) {
    all.push_back(has_idle_lanes ? Band{lane, lane / kWarpSize * isa::kBandRows}
                                 : Band{lane, lane % rows, lane / rows * band_columns()});
  }
  return all;
}

bool ZeroColumnMask::hides(u32 run, u32 column) const {
  if (field(39, 1) == 0) return false;
  const u32 hidden = field(40, 8) + 1;
  const u32 used = field(48, 8) + 1;
  const u32 position = (field(8 * run, 8) + column) % (hidden + used);
  return field(32 + run, 1) != 0 ? position < hidden : position >= used;
}

}  // namespace warpsan::machine
