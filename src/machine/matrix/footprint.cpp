#include "machine/matrix/footprint.h"

#include "isa/product.h"

namespace warpsan::machine {
namespace {

constexpr u32 kPiece = MatrixPieces::kBytes;

// PTX ISA, "Matrix Descriptor Format" and "Strides".
class Descriptor {
 public:
  Descriptor(u32 low, u32 high)
      : start_(bytes_in(low)),
        leading_(bytes_in(low >> 16)),
        stride_(bytes_in(high)),
        base_offset_(high >> 17 & 7),
        width_(high >> 30 == 0 ? kPiece : 256 >> (high >> 30)) {}

  u32 k_major(u32 line, u32 piece) const {
    const u32 along = piece * kPiece;
    return swizzled(line / 8 * stride_ + line % 8 * width_ + (along >> std::countr_zero(width_)) * leading_ +
                    (along & (width_ - 1)));
  }

  // Of the piece that starts at `line`.
  u32 mn_major(u32 line, u32 k) const {
    const u32 along = 2 * line;
    const u32 between_lines = is_swizzled() ? leading_ : stride_;
    const u32 between_eights = is_swizzled() ? stride_ : leading_;
    return swizzled(along / width_ * between_lines + along % width_ + k / 8 * between_eights +
                    k % 8 * width_);
  }

 private:
  static u32 bytes_in(u32 field) { return (field & low_bits(14)) * kPiece; }

  bool is_swizzled() const { return width_ != kPiece; }

  u32 swizzled(u32 offset) const {
    const u32 address = (start_ + offset) & low_bits(18);
    return address ^ ((address / 128 - base_offset_) * kPiece & (width_ - 1));
  }

  u32 start_;
  u32 leading_;
  u32 stride_;
  u32 base_offset_;
  u32 width_;  // of a row of the swizzling pattern, in bytes
};

}  // namespace

u32 pieces_in_line(const lower::Matrix& matrix, Factor factor) {
  return factor == Factor::kB && matrix.product->sparsity ? 4 : 2;
}

MatrixPieces wgmma_pieces(const Step& step, const lower::Matrix& matrix, Factor factor) {
  MatrixPieces pieces;
  const bool is_a = factor == Factor::kA;
  const lower::Major major = is_a ? matrix.a_major : matrix.b_major;
  if (major == lower::Major::kNone) return pieces;
  const std::span<const lower::Slot> slots = is_a ? matrix.a() : matrix.b();
  const u32 lane = first_lane(step.lanes);
  const Descriptor descriptor(step.registers.read(slots[0])[lane], step.registers.read(slots[1])[lane]);
  const isa::Shape shape = matrix.product->shape;
  const u32 first = is_a ? step.warp.index % lower::kWarpsInWarpgroup * shape.m : 0;
  const u32 in_line = pieces_in_line(matrix, factor);
  const u32 end = first + (is_a ? shape.m : shape.n);
  for (u32 line = first; major == lower::Major::kK && line < end; ++line) {
    for (u32 piece = 0; piece < in_line; ++piece) pieces.add(descriptor.k_major(line, piece));
  }
  for (u32 line = first; major == lower::Major::kMn && line < end; line += 8) {
    for (u32 k = 0; k < 8 * in_line; ++k) pieces.add(descriptor.mn_major(line, k));
  }
  return pieces;
}

}  // namespace warpsan::machine
