// Moves the operands of a product between their tiles and a warp's registers or shared memory.
#pragma once

#include <cstring>

#include "isa/product.h"
#include "machine/matrix/footprint.h"

namespace warpsan::machine {

// Calls `visit` for each element of a fragment, or each half of a double, with the index of its register,
// its position and width there, and its offset in the tile for lane 0.
template <typename Visit>
void for_each_field(const isa::Placement& placement, const Visit& visit) {
  const u32 width = isa::width_of(placement.type);
  u32 position = 0;
  for (const u32 offset : placement.elements) {
    visit(position / 32, position % 32, std::min(width, 32U), offset);
    if (width == 64) visit(position / 32 + 1, 0, 32, offset + isa::Tiles::kHighHalves);
    position += width;
  }
}

inline void unpack(const Step& step, std::span<const lower::Slot> slots, const isa::Placement& placement,
                   u32* tile) {
  for_each_field(placement, [&](u32 index, u32 position, u32 width, u32 offset) {
    const Lanes& words = step.registers.read(slots[index]);
    const u32 mask = low_bits(width);
    u32* const first = tile + offset;
#pragma GCC unroll 8
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      first[placement.lanes[lane]] = words[lane] >> position & mask;
  });
}

template <VectorTarget Target>
void pack(const Step& step, std::span<const lower::Slot> slots, const isa::Placement& placement,
          const u32* tile) {
  Lanes words{};
  for_each_field(placement, [&](u32 index, u32 position, u32 width, u32 offset) {
    const u32* const first = tile + offset;
    for (u32 lane = 0; lane < kWarpSize; ++lane) words[lane] |= first[placement.lanes[lane]] << position;
    if (position + width == 32) step.registers.write<Target>(slots[index], std::exchange(words, {}));
  });
}

// A or B in shared memory.
class SharedOperand {
 public:
  SharedOperand(const Step& step, const lower::Matrix& matrix, Factor factor)
      : pieces_(wgmma_pieces(step, matrix, factor)),
        is_k_major_((factor == Factor::kA ? matrix.a_major : matrix.b_major) == lower::Major::kK),
        element_bytes_(isa::width_of(matrix.product->a.type) / 8),
        group_bits_(std::countr_zero(pieces_in_line(matrix, factor) * (is_k_major_ ? 1 : 8))),
        line_step_(factor == Factor::kA ? 1 : matrix.product->shape.k),
        k_step_(factor == Factor::kA ? isa::kBandRows : 1) {}

  std::span<const u32> addresses() const { return pieces_.addresses(); }
  u32 element_bytes() const { return element_bytes_; }
  u32 line_of(u32 piece, u32 element) const {
    return is_k_major_ ? piece >> group_bits_ : (piece >> group_bits_) * 8 + element;
  }

  void unpack(const Cta& cta, u32* tile) const {
    if (element_bytes() == 1) return unpack_as<u8>(cta, tile);
    if (element_bytes() == 2) return unpack_as<u16>(cta, tile);
    unpack_as<u32>(cta, tile);
  }

 private:
  template <typename T>
  void unpack_as(const Cta& cta, u32* tile) const {
    constexpr u32 kCount = MatrixPieces::kBytes / sizeof(T);
    const size_t step = is_k_major_ ? k_step_ : line_step_;
    for (u32 piece = 0; piece < addresses().size(); ++piece) {
      std::array<T, kCount> elements{};
      if (const u32 address = addresses()[piece]; address + sizeof elements <= cta.shared_bytes.size())
        std::memcpy(elements.data(), &cta.shared_bytes[address], sizeof elements);
      const u32 k = (piece & low_bits(group_bits_)) * (is_k_major_ ? kCount : 1);
      u32* const first = tile + line_of(piece, 0) * line_step_ + k * k_step_;
      for (u32 i = 0; i < kCount; ++i) first[i * step] = elements[i];
    }
  }

  MatrixPieces pieces_;
  bool is_k_major_;
  u32 element_bytes_;
  u32 group_bits_;  // log2 of the number of pieces in turn that are of the same lines
  u32 line_step_;   // in the tile
  u32 k_step_;
};

}  // namespace warpsan::machine
