#include "machine/tmem/shared_matrix.h"

#include <fmt/core.h>

#include <cstring>

#include "machine/ops/access.h"

namespace warpsan::machine {

void MatrixElements::set_taint(size_t index, Taint taint) {
  if (!taint && taints.empty()) return;
  taints.resize(values.size());
  taints[index] = taint;
}

Taint MatrixElements::any_taint(size_t first, size_t count) const {
  Taint found;
  for (size_t index = first; !taints.empty() && index < first + count; ++index)
    found = merged(found, taints[index]);
  return found;
}

// The elements of one piece.
class SharedMatrix::Piece {
 public:
  Piece(TmemFootprint& footprint, Cta& cta, u32 address, const Format& format)
      : step_(footprint.at().step), bits_(format.bits) {
    const u32 bytes = format.bits * format.per_piece / 8;
    Region* const region = shared_region_near(step_.launch, cta, address);
    if (region == nullptr || address < region->address || address - region->address + bytes > region->size) {
      static constexpr lower::Access kRead{.space = lower::Space::kShared,
                                           .alignment = kPieceBytes,
                                           .route = {.stays_in_block = true, .is_async = true}};
      const u32 lane = first_lane(footprint.at().lanes);
      expect_range(step_, {kRead, lane, u64{lower::kSharedWindow} << 32 | address, bytes});
      return;
    }
    region_ = region;
    offset_ = address - region->address;
    is_defined_ = region->is_range_defined(offset_, bytes);
    std::memcpy(bytes_.data(), region->data + offset_, kPieceBytes);
    footprint.read_shared(*region, offset_, bytes);
  }

  // Its elements from `first` up to `end` go to `index`, and on from there in steps.
  void give(u32 first, u32 end, MatrixElements& elements, size_t index, size_t step) const {
    u32* const values = &elements.values[index];
    const u32 mask = low_bits(bits_);
    for (u32 element = first; element < end; ++element) {
      u32 word = 0;
      std::memcpy(&word, &bytes_[element * bits_ / 8], sizeof word);
      values[(element - first) * step] = word >> element * bits_ % 8 & mask;
    }
    for (u32 element = first; !is_defined_ && element < end; ++element)
      elements.set_taint(index + (element - first) * step, taint_of(element));
  }

 private:
  Taint taint_of(u32 element) const {
    if (region_ == nullptr)
      return {.bits = ~0U, .source = step_.launch.taint_source({.kind = TaintSource::Kind::kInvalidLoad})};
    Taint taint;
    for (u32 byte = element * bits_ / 8; byte < divide_up((element + 1) * bits_, 8U); ++byte) {
      const u32 offset = offset_ + byte;
      taint = merged(taint, sourced(step_, region_->taint(offset, 1), region_->object, offset));
    }
    return taint;
  }

  Step& step_;
  u32 bits_;
  const Region* region_ = nullptr;  // null if the piece is in no variable
  u32 offset_ = 0;
  bool is_defined_ = false;
  std::array<u8, kPieceBytes + sizeof(u32)> bytes_{};
};

Result<SharedMatrix> SharedMatrix::decode(u64 descriptor, Format format) {
  const auto field = [&](u32 position, u32 bits) {
    return static_cast<u32>(descriptor >> position) & low_bits(bits);
  };
  if (field(46, 3) != 1)
    return invalid(
        fmt::format("bits 46 to 48 of a matrix descriptor have to be 1, and are {}", field(46, 3)));
  if (field(52, 1) != 0)
    return invalid("only `sm_103a` has matrix descriptors with an absolute leading address");
  const u32 mode = field(61, 3);
  if (mode % 2 != 0 && mode != 1) return invalid(fmt::format("there is no swizzling mode {}", mode));

  SharedMatrix matrix;
  matrix.format_ = format;
  matrix.start_ = field(0, 14) * kPieceBytes;
  matrix.leading_ = field(16, 14) * kPieceBytes;
  matrix.stride_ = field(32, 14) * kPieceBytes;
  matrix.base_offset_ = field(49, 3);
  matrix.has_wide_atoms_ = mode == 1;
  if (mode != 0) matrix.width_ = matrix.has_wide_atoms_ ? 128 : 256 >> mode / 2;
  if (format.is_k_major && matrix.has_wide_atoms_)
    return unsupported("the swizzle with 32-byte atoms is not supported for a K-major matrix");
  if (!format.is_k_major && matrix.has_wide_atoms_ != (format.bits == 32))
    return invalid("a transposed matrix has the swizzle with 32-byte atoms if and only if it is of `tf32`");
  return matrix;
}

u32 SharedMatrix::address_of(u32 line, u32 k) const {
  const u32 rows = has_wide_atoms_ ? 4 : 8;  // of the pattern
  // The elements of a piece are neighbours in the major direction.
  const u32 along = (format_.is_k_major ? k : line) / format_.per_piece * kPieceBytes;
  const u32 across = format_.is_k_major ? line : k;
  const bool swaps_strides = !format_.is_k_major && width_ == kPieceBytes;
  const u32 offset = along / width_ * (swaps_strides ? stride_ : leading_) + along % width_ +
                     across / rows * (swaps_strides ? leading_ : stride_) + across % rows * width_;
  const u32 address = (start_ + offset) & low_bits(18);
  const u32 atom = has_wide_atoms_ ? 2 * kPieceBytes : kPieceBytes;
  return address ^ ((address / 128 - base_offset_) * atom & (width_ - 1));
}

void SharedMatrix::read(TmemFootprint& footprint, Cta& cta, u32 first, u32 count, MatrixElements& elements,
                        u32 into) const {
  const u32 depth = format_.depth;
  const u32 per_piece = format_.per_piece;
  const u32 end = first + count;
  const u32 lines_in_piece = format_.is_k_major ? 1 : per_piece;
  for (u32 line = first - first % lines_in_piece; line < end; line += lines_in_piece) {
    const u32 wanted = std::max(line, first);
    const size_t index = size_t{into + wanted - first} * depth;
    for (u32 k = 0; k < depth; k += format_.is_k_major ? per_piece : 1) {
      const Piece piece(footprint, cta, address_of(line, k), format_);
      if (format_.is_k_major) {
        piece.give(0, per_piece, elements, index + k, 1);
      } else {
        piece.give(wanted - line, std::min(per_piece, end - line), elements, index + k, depth);
      }
    }
  }
}

}  // namespace warpsan::machine
