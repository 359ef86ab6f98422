// What a CUtensorMap describes, and which bytes a copy through one moves. PTX ISA, "Tensors".
//
// The manual leaves these open; they are as measured on a Hopper GPU:
// - With a swizzle and no interleave, each row of the box starts a new span, however narrow it is.
// - A store is clipped to whole chunks of 16 bytes, so it can write past the end of a row of the tensor.
// - With an interleave, dimension 0 counts groups of 16 or 32 bytes, and the box has one index of the last
//   dimension but one, whatever its size there.
// - In `im2col` mode the element strides apply to the images too, and a copy has to start inside the box.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "lower/async.h"
#include "support/result.h"

namespace warpsan::machine {

struct TensorMap {
  static constexpr u32 kBytes = 128;
  static constexpr u32 kMaxRank = 5;

  // These four are numbered as by `tensormap.replace`.
  enum class Type : u8 {
    kU8,
    kU16,
    kU32,
    kS32,
    kU64,
    kS64,
    kF16,
    kF32,
    kF32Ftz,
    kF64,
    kBf16,
    kTf32,
    kTf32Ftz,
    kB4,
    kPaddedB4,  // in shared memory, these two take 16 bytes for each 16 elements
    kPaddedB6,
  };
  enum class Interleave : u8 { kOff, k16, k32 };
  enum class Swizzle : u8 { kOff, k32, k64, k128 };
  // What a swizzle moves as one.
  enum class Atom : u8 { k16, k32, k32WithFlips, k64 };

  // Of an image's dimension in `im2col` mode: how far the box's ends are from the image's.
  struct Corners {
    s32 lower = 0;
    s32 upper = 0;
  };

  u64 address = 0;
  u32 rank = 1;
  std::array<u64, kMaxRank> sizes{1, 1, 1, 1, 1};
  std::array<u64, kMaxRank - 1> strides{};       // in bytes, from dimension 1 on
  std::array<u32, kMaxRank> box{1, 1, 1, 1, 1};  // in `im2col` mode, the channels and the pixels
  std::array<u32, kMaxRank> element_strides{1, 1, 1, 1, 1};
  Type type = Type::kU8;
  Interleave interleave = Interleave::kOff;
  Swizzle swizzle = Swizzle::kOff;
  Atom atom = Atom::k16;
  bool fills_with_nan = false;
  bool is_im2col = false;
  std::array<Corners, kMaxRank - 2> corners{};  // from dimension 1 on

  // Gives nothing for bytes that neither `encode` nor `replace_field` wrote.
  static std::optional<TensorMap> decode(std::span<const u8, kBytes> bytes);
  void encode(std::span<u8, kBytes> bytes) const;

  // Whether the fields are in range and suit each other. All that follows needs a map that passes.
  Result<void> check() const;

  u32 element_bits() const;
  bool is_packed() const { return type >= Type::kB4; }
  bool is_padded() const { return type >= Type::kPaddedB4; }
  // Of a corner or an offset in `im2col` mode.
  u32 corner_bits() const { return 16 / (rank - 2); }
  // What a load repeats over the bytes outside the tensor. The NaN is the same for every type.
  u16 fill() const { return fills_with_nan ? 0x7ff7 : 0; }
  // Whether a load passes the elements inside the tensor through `round_to_tf32`. A store never does.
  bool rounds_on_load() const { return type == Type::kTf32 || type == Type::kTf32Ftz; }
};

// To nearest, with ties to even. Subnormals are kept, by the `.ftz` type too.
u32 round_to_tf32(u32 bits);

enum class TensorField : u8 {
  kGlobalAddress,
  kRank,
  kBoxDim,
  kGlobalDim,
  kGlobalStride,
  kElementStride,
  kElemtype,
  kInterleaveLayout,
  kSwizzleMode,
  kFillMode,
  kSwizzleAtomicity,
};

// `tensormap.replace`. Besides a map it takes zeros, from which a kernel can build one field by field.
Result<void> replace_field(std::span<u8, TensorMap::kBytes> bytes, TensorField field, u32 ordinal, u64 value);

// What an instruction asks of a map.
struct TensorCopy {
  lower::TensorMode mode = lower::TensorMode::kTile;
  bool is_load = true;  // a reduction counts as a store
  std::span<const s32> coordinates;
  std::span<const s32> offsets;  // of a load in `im2col` mode
};

// Whether a copy may use this map and these coordinates. The shared address is left to the caller.
Result<void> check_copy(const TensorMap& map, const TensorCopy& copy);

// What a load counts on its mbarrier: with the elements outside the tensor, and without any padding.
u64 box_bytes(const TensorMap& map, const TensorCopy& copy);

// Padding counts as outside.
struct Piece {
  u32 shared = 0;
  u64 global = 0;  // 0 if it is outside
  u32 bytes = 0;
  bool is_outside = false;  // a load fills it, and a store skips it
};

// Replaces `out` with the pieces of a copy that `check_copy` allows, in the order of the tensor's elements.
// `shared_offset` needs the low 10 bits of the shared address that the program sees.
void box_pieces(const TensorMap& map, const TensorCopy& copy, u32 shared_offset, std::vector<Piece>& out);

}  // namespace warpsan::machine
