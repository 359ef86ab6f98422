#include "machine/matrix/selectors.h"

#include <fmt/format.h>

#include "machine/async/async.h"

namespace warpsan::machine {
namespace {

using lower::Matrix;

// Libraries fill the part of a tile that is outside the matrix with zeros, and its metadata too. So indices
// count only where they place something. Undefined ones make the result undefined instead.
void check_metadata(const Step& step, const Matrix& matrix, const isa::Tiles& tiles) {
  const isa::Sparsity& sparsity = *matrix.product->sparsity;
  const LaneTaints& taints = step.warp.taints[matrix.selectors()[0]];
  for (u32 column = 0; column < matrix.product->stored_depth(); ++column) {
    for (u32 row = 0; row < isa::kBandRows; ++row) {
      const isa::Sparsity::Field field = sparsity.chunks[column / sparsity.stored_in_chunk][row];
      const u32 indices = isa::Sparsity::indices_at(field, tiles.metadata);
      if (sparsity.allows(indices) || tiles.a[column * isa::kBandRows + row] == 0) continue;
      if (!has_lane(step.lanes, field.lane) || (taints[field.lane].bits >> field.position & 15) != 0)
        continue;
      const std::string_view rule = sparsity.stored_in_chunk == 1 ? "0b0100 or 0b1110"
                                    : sparsity.is_ordered         ? "two indices in rising order"
                                                                  : "two different indices";
      return refuse_product(step, lane_bit(field.lane),
                            fmt::format("bits {} to {} of its metadata are {:#06b}, but must be {}",
                                        field.position, field.position + 3, indices, rule));
    }
  }
}

void unpack_scales(const Step& step, const ScaleOperand& operand, std::span<u32> scales) {
  operand.check(step);
  const Lanes& words = step.registers.read(operand.data());
  for (u32 line = 0; line < operand.lines(); ++line)
    scales[line] = words[operand.lane_of(line)] >> operand.position();
}

}  // namespace

ScaleOperand::ScaleOperand(const Step& step, const Matrix& matrix, Factor factor)
    : slots_(matrix.selectors().last((factor == Factor::kA ? 2 : 1) * size_t{Matrix::kScaleOperands})),
      is_a_(factor == Factor::kA),
      count_(matrix.product->scaling.count),
      byte_(step.registers.read(slots_[Matrix::kScaleByte])[first_lane(step.lanes)]),
      thread_(step.registers.read(slots_[Matrix::kScaleThread])[first_lane(step.lanes)]) {}

void ScaleOperand::check(const Step& step) const {
  for (const Matrix::ScaleOperand selector : {Matrix::kScaleByte, Matrix::kScaleThread}) {
    if (step.warp.taints.any())
      step.report_use(step.warp.taints[slots_[selector]], step.lanes, UndefinedUse::Kind::kControlOperand);
  }
  const char name = is_a_ ? 'A' : 'B';
  const u32 threads = is_a_ ? 2 : 4;
  if (byte_ >= 4 || byte_ % count_ != 0)
    refuse_product(step, step.lanes,
                   fmt::format("{}'s scale factors cannot start at byte {} of their register", name, byte_));
  if (thread_ >= threads)
    refuse_product(step, step.lanes,
                   fmt::format("{}'s thread selector is {}, but must be below {}", name, thread_, threads));
}

void unpack_selectors(const Step& step, const Matrix& matrix, isa::Tiles& tiles) {
  if (matrix.product->sparsity) {
    tiles.metadata = step.registers.read(matrix.selectors()[0]);
    check_metadata(step, matrix, tiles);
  }
  if (matrix.product->scaling.count == 0) return;
  unpack_scales(step, {step, matrix, Factor::kA}, tiles.a_scales);
  unpack_scales(step, {step, matrix, Factor::kB}, tiles.b_scales);
}

}  // namespace warpsan::machine
