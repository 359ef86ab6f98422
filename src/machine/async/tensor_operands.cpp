// What a tensor copy's operands have to be like for its map.
#include <fmt/core.h>

#include <algorithm>

#include "machine/async/tensor_map.h"

namespace warpsan::machine {
namespace {

using lower::TensorMode;

Result<void> check_mode(const TensorMap& map, const TensorCopy& copy) {
  if (map.is_im2col != (copy.mode == TensorMode::kIm2col))
    return invalid(map.is_im2col ? "its tensor map is for `im2col` mode"
                                 : "its tensor map is not for `im2col` mode");
  const size_t rank = copy.mode == TensorMode::kFourRows ? 2 : copy.coordinates.size();
  if (rank != map.rank)
    return invalid(fmt::format("the copy has rank {}, but its tensor map has {}", rank, map.rank));
  if (copy.mode == TensorMode::kFourRows && map.box[1] != 1)
    return invalid(fmt::format("it names four rows, so its map's box must have one, and not {}", map.box[1]));
  return {};
}

Result<void> check_start(const TensorMap& map, const TensorCopy& copy) {
  const s64 first = copy.coordinates[0];
  if (map.is_padded() && first % 128 != 0)
    return invalid(
        fmt::format("the box starts {} elements into a row, which is not a multiple of 128", first));
  if (map.interleave == TensorMap::Interleave::kOff && first * map.element_bits() % 128 != 0) {
    return invalid(fmt::format("the box starts {} bytes into a row, which is not a multiple of 16",
                               static_cast<double>(first * map.element_bits()) / 8));
  }
  if (!copy.is_load && std::ranges::min(copy.coordinates) < 0)
    return invalid("a store to a tensor cannot have a negative coordinate");
  return {};
}

Result<void> check_pixels(const TensorMap& map, const TensorCopy& copy) {
  for (u32 dimension = 1; dimension + 1 < map.rank; ++dimension) {
    const auto [lower, upper] = map.corners[dimension - 1];
    const s64 last = static_cast<s64>(map.sizes[dimension]) + upper - 1;
    const s32 start = copy.coordinates[dimension];
    if (start < lower || start > last) {
      return invalid(fmt::format("it starts at {} in dimension {}, where its map's box goes from {} to {}",
                                 start, dimension, lower, last));
    }
    if (!copy.is_load && (lower < 0 || upper > 0))
      return invalid("the box of a store cannot reach outside the image");
  }
  const auto largest = static_cast<s32>(low_bits(map.corner_bits()));
  for (const s32 offset : copy.offsets) {
    if (offset > largest)
      return invalid(fmt::format("it has an offset of {}, and the limit is {}", offset, largest));
  }
  return {};
}

Result<void> check_direction(const TensorMap& map, const TensorCopy& copy) {
  if (map.type == TensorMap::Type::kPaddedB4 && !copy.is_load)
    return invalid("padded 4-bit elements can only be loaded");
  const bool has_widest_atom = map.swizzle != TensorMap::Swizzle::kOff && map.atom == TensorMap::Atom::k64;
  if (map.is_padded() && has_widest_atom && copy.is_load)
    return invalid("padded elements cannot be loaded with a swizzle that moves 64 bytes as one");
  return {};
}

}  // namespace

Result<void> check_copy(const TensorMap& map, const TensorCopy& copy) {
  Result<void> checked = map.check();
  for (const auto check : {check_mode, check_start, check_direction}) {
    if (checked) checked = check(map, copy);
  }
  return checked && map.is_im2col ? check_pixels(map, copy) : checked;
}

}  // namespace warpsan::machine
