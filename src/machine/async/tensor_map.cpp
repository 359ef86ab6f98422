// A map's fields: their bytes, their limits and their replacement.
#include "machine/async/tensor_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpsan::machine {
namespace {

using Type = TensorMap::Type;
using Interleave = TensorMap::Interleave;
using Swizzle = TensorMap::Swizzle;
using Atom = TensorMap::Atom;

constexpr u64 kMapMagic = 0x9d3c'7e51'b6a4'08f2;

struct StoredMap {
  u64 magic;
  u64 ignored;  // host code changes bits here to work around faults of NVIDIA's driver
  u64 address;
  std::array<u64, TensorMap::kMaxRank - 1> strides;
  std::array<u32, TensorMap::kMaxRank> last_indices;  // a size can be 2^32
  std::array<u32, TensorMap::kMaxRank> box;           // in `im2col` mode, the last three are pairs of corners
  std::array<u32, TensorMap::kMaxRank> element_strides;
  u32 rank;
  Type type;
  Interleave interleave;
  Swizzle swizzle;
  u8 fills_with_nan;
  Atom atom;
  u8 is_im2col;
  u16 padding;
};
static_assert(sizeof(StoredMap) == TensorMap::kBytes && std::has_unique_object_representations_v<StoredMap>);

bool is_floating(Type type) { return type >= Type::kF16 && type <= Type::kTf32Ftz; }

Result<void> check_dimension(const TensorMap& map, u32 dimension, u32 alignment) {
  const auto outside = [&](const char* what, u64 value, const char* limit) {
    return invalid(fmt::format("the tensor map's {} in dimension {} is {}, but must be from 1 to {}", what,
                               dimension, value, limit));
  };
  const u64 size = map.sizes[dimension];
  const u32 box = map.box[dimension];
  const u32 step = map.element_strides[dimension];
  if (size == 0 || size > u64{1} << 32) return outside("size", size, "2^32");
  const bool counts_pixels = map.is_im2col && dimension == 1;
  if (box == 0 || box > (counts_pixels ? 1024 : 256))
    return outside("box size", box, counts_pixels ? "1024" : "256");
  if (step == 0 || step > 8) return outside("element stride", step, "8");
  const u64 stride = dimension == 0 ? 0 : map.strides[dimension - 1];
  if (stride % alignment == 0 && stride < u64{1} << 40) return {};
  return invalid(
      fmt::format("the tensor map's stride in dimension {} is {}, but must be a multiple of {} below 2^40",
                  dimension, stride, alignment));
}

Result<void> check_corners(const TensorMap& map) {
  if (map.interleave != Interleave::kOff) return unsupported("interleaved tensor map in `im2col` mode");
  const s32 limit = 1 << (map.corner_bits() - 1);
  for (u32 dimension = 1; dimension + 1 < map.rank; ++dimension) {
    const auto [lower, upper] = map.corners[dimension - 1];
    if (std::min(lower, upper) < -limit || std::max(lower, upper) >= limit)
      return invalid(fmt::format("the tensor map's corners must be from {} to {}", -limit, limit - 1));
    if (static_cast<s64>(map.sizes[dimension]) + upper <= lower)
      return invalid(fmt::format("the tensor map's box is empty in dimension {}", dimension));
  }
  return {};
}

// PTX ISA, "Restriction on Tensor Copy instructions".
Result<void> check_packing(const TensorMap& map) {
  const u32 multiple = map.is_padded() ? 128 : 2;
  if (map.sizes[0] % multiple != 0)
    return invalid(fmt::format("a row of this packed tensor must have a multiple of {} elements", multiple));
  if (!map.is_padded()) return {};
  if (map.box[0] != multiple) return invalid("the box of a padded type must be 128 elements wide");
  if (map.atom == Atom::k32WithFlips) return invalid("the swizzle of a padded type cannot flip");
  if (map.interleave == Interleave::kOff) return {};
  if (map.type == Type::kPaddedB6) return invalid("a tensor of 6-bit elements cannot be interleaved");
  return unsupported("interleaved tensor map of a padded type");
}

Result<void> check_width(const TensorMap& map) {
  const u32 bits = map.box[0] * (map.is_padded() ? 8 : map.element_bits());
  const u32 span = 16 << static_cast<u32>(map.swizzle);
  if (bits % 128 != 0)
    return invalid(
        fmt::format("the tensor map's box is {} bytes wide, which is not a multiple of 16", bits / 8.0));
  if (map.swizzle == Swizzle::kOff) return {};
  if (map.interleave == Interleave::kOff && bits / 8 > span)
    return invalid(
        fmt::format("the tensor map's box is {} bytes wide, but its swizzle spans {}", bits / 8, span));
  if (map.atom != Atom::k16 && map.swizzle != Swizzle::k128)
    return invalid("only a swizzle of 128 bytes can move more than 16 as one");
  return {};
}

template <typename T, size_t Size>
Result<void> set_entry(std::array<T, Size>& entries, u32 ordinal, u64 value) {
  if (ordinal >= Size) return invalid(fmt::format("this field of a tensor map has no ordinal {}", ordinal));
  entries[ordinal] = static_cast<T>(value);
  return {};
}

// The ISA defines values up to `last_defined`; those after `last` are for GPUs that are not modelled.
template <typename T>
Result<void> set_choice(T& choice, const char* name, u64 value, T last, u64 last_defined) {
  if (value > last_defined) return invalid(fmt::format("a tensor map has no {} {}", name, value));
  if (value > static_cast<u64>(last)) return unsupported(fmt::format("{} {} of a tensor map", name, value));
  choice = static_cast<T>(value);
  return {};
}

Result<void> set_field(TensorMap& map, TensorField field, u32 ordinal, u64 value) {
  switch (field) {
    case TensorField::kGlobalAddress:
      map.address = value;
      break;
    case TensorField::kRank:
      map.rank = static_cast<u32>(value) + 1;
      break;
    case TensorField::kBoxDim:
      return set_entry(map.box, ordinal, value);
    case TensorField::kGlobalDim:
      return set_entry(map.sizes, ordinal, value);
    case TensorField::kGlobalStride:
      return set_entry(map.strides, ordinal, value);
    case TensorField::kElementStride:
      return set_entry(map.element_strides, ordinal, value);
    case TensorField::kElemtype:
      return set_choice(map.type, "element type", value, Type::kPaddedB6, 15);
    case TensorField::kInterleaveLayout:
      return set_choice(map.interleave, "interleave layout", value, Interleave::k32, 2);
    case TensorField::kSwizzleMode:
      return set_choice(map.swizzle, "swizzle mode", value, Swizzle::k128, 4);
    case TensorField::kFillMode:
      return set_choice(map.fills_with_nan, "fill mode", value, true, 1);
    case TensorField::kSwizzleAtomicity:
      return set_choice(map.atom, "swizzle atomicity", value, Atom::k64, 3);
  }
  return {};
}

}  // namespace

std::optional<TensorMap> TensorMap::decode(std::span<const u8, kBytes> bytes) {
  StoredMap stored{};
  std::memcpy(&stored, bytes.data(), kBytes);
  if (stored.magic != kMapMagic || stored.type > Type::kPaddedB6 || stored.atom > Atom::k64 ||
      stored.interleave > Interleave::k32 || stored.swizzle > Swizzle::k128) {
    return std::nullopt;
  }
  TensorMap map{.address = stored.address,
                .rank = stored.rank,
                .strides = stored.strides,
                .box = stored.box,
                .element_strides = stored.element_strides,
                .type = stored.type,
                .interleave = stored.interleave,
                .swizzle = stored.swizzle,
                .atom = stored.atom,
                .fills_with_nan = stored.fills_with_nan != 0,
                .is_im2col = stored.is_im2col != 0};
  for (u32 i = 0; map.is_im2col && i < map.corners.size(); ++i) {
    const u32 pair = std::exchange(map.box[2 + i], 1);
    map.corners[i] = {static_cast<s16>(pair), static_cast<s16>(pair >> 16)};
  }
  for (u32 i = 0; i < kMaxRank; ++i) map.sizes[i] = u64{stored.last_indices[i]} + 1;
  return map;
}

void TensorMap::encode(std::span<u8, kBytes> bytes) const {
  StoredMap stored{.magic = kMapMagic,
                   .address = address,
                   .strides = strides,
                   .box = box,
                   .element_strides = element_strides,
                   .rank = rank,
                   .type = type,
                   .interleave = interleave,
                   .swizzle = swizzle,
                   .fills_with_nan = static_cast<u8>(fills_with_nan),
                   .atom = atom,
                   .is_im2col = static_cast<u8>(is_im2col)};
  for (u32 i = 0; is_im2col && i < corners.size(); ++i)
    stored.box[2 + i] = static_cast<u32>(corners[i].upper) << 16 | static_cast<u16>(corners[i].lower);
  for (u32 i = 0; i < kMaxRank; ++i) stored.last_indices[i] = static_cast<u32>(sizes[i] - 1);
  std::memcpy(bytes.data(), &stored, kBytes);
}

Result<void> TensorMap::check() const {
  const u32 least_rank = interleave != Interleave::kOff || is_im2col ? 3 : 1;
  if (rank < least_rank || rank > kMaxRank) {
    return invalid(
        fmt::format("the tensor map's rank is {}, but must be from {} to {}", rank, least_rank, kMaxRank));
  }
  const u32 alignment = interleave == Interleave::k32 || is_padded() ? 32 : 16;
  if (address % alignment != 0)
    return invalid(fmt::format("the tensor map's address is not a multiple of {}", alignment));
  for (u32 dimension = 0; dimension < rank; ++dimension) {
    if (Result<void> checked = check_dimension(*this, dimension, alignment); !checked) return checked;
  }
  if (fills_with_nan && !is_floating(type)) return invalid("a tensor map of integers cannot fill with NaN");
  Result<void> checked = check_width(*this);
  if (checked && is_packed()) checked = check_packing(*this);
  if (checked && is_im2col) checked = check_corners(*this);
  return checked;
}

u32 TensorMap::element_bits() const {
  constexpr auto kWidths = std::to_array<u8>({8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 32, 32, 4, 4, 6});
  return kWidths[static_cast<u32>(type)];
}

u32 round_to_tf32(u32 bits) {
  constexpr u32 kDropped = 13;
  if ((bits & low_bits(31)) > 0x7f80'0000) return 0x7fff'e000;
  const u32 is_odd = bits >> kDropped & 1;
  return (bits + low_bits(kDropped - 1) + is_odd) & ~low_bits(kDropped);
}

Result<void> replace_field(std::span<u8, TensorMap::kBytes> bytes, TensorField field, u32 ordinal,
                           u64 value) {
  std::optional<TensorMap> map = TensorMap::decode(bytes);
  if (!map && std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; })) map.emplace();
  if (!map) return invalid("the bytes are neither a tensor map nor all zero");
  if (map->is_im2col && field != TensorField::kGlobalAddress)
    return invalid("the tensor map is for `im2col` mode, and not for tiles");
  Result<void> replaced = set_field(*map, field, ordinal, value);
  if (replaced) map->encode(bytes);
  return replaced;
}

}  // namespace warpsan::machine
