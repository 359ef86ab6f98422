// Where a map's box lies in shared and in global memory. A row is a run along dimension 0.
#include <algorithm>
#include <limits>

#include "machine/async/tensor_map.h"

namespace warpsan::machine {
namespace {

using lower::TensorMode;

// What a swizzle usually moves as one.
constexpr u32 kChunkBytes = 16;
constexpr u32 kLineBytes = 128;

struct BoxShape {
  BoxShape(const TensorMap& map, const TensorCopy& copy) : steps(map.element_strides) {
    const bool is_interleaved = map.interleave != TensorMap::Interleave::kOff;
    unit_bits = is_interleaved ? 64 << static_cast<u32>(map.interleave) : map.element_bits();
    if (!is_interleaved) steps[0] = 1;
    for (u32 i = 0; i < map.rank; ++i) counts[i] = divide_up(map.box[i], steps[i]);
    if (is_interleaved) counts[map.rank - 2] = 1;
    for (u32 i = 1; i < map.rank; ++i) rows *= counts[i];
    if (copy.mode == TensorMode::kIm2col) rows = map.box[1];
    if (copy.mode == TensorMode::kFourRows) rows = 4;
    width = counts[0] * unit_bits / 8;
    padded_width = map.is_padded() ? counts[0] : width;
    pitch = is_interleaved ? width : std::max(padded_width, kChunkBytes << static_cast<u32>(map.swizzle));
  }

  std::array<u32, TensorMap::kMaxRank> steps;
  std::array<u32, TensorMap::kMaxRank> counts{};
  u64 rows = 1;
  u32 unit_bits;     // of one index of dimension 0
  u32 width;         // of a row in global memory, in bytes
  u32 padded_width;  // and in shared memory
  u32 pitch;         // between rows there
};

// Goes through the indices of a box's rows. Each dimension is a wheel that turns the next when it starts
// again.
class RowWalk {
 public:
  RowWalk(const TensorMap& map, const TensorCopy& copy, const BoxShape& shape) : map_(map), copy_(copy) {
    for (u32 i = 1; i < map.rank; ++i) {
      const s64 start = copy.coordinates[i];
      wheels_[i] = {start, start, start + s64{shape.counts[i]} * shape.steps[i]};
      if (!map.is_im2col) continue;
      wheels_[i].end = std::numeric_limits<s64>::max();
      if (i + 1 == map.rank) continue;
      const auto [lower, upper] = map.corners[i - 1];
      const s64 offset = copy.offsets.empty() ? 0 : copy.offsets[i - 1];
      wheels_[i] = {start + offset, lower + offset, static_cast<s64>(map.sizes[i]) + upper + offset};
    }
  }

  // Nothing for a row outside the tensor.
  std::optional<u64> address() const {
    u64 address = map_.address;
    for (u32 i = 1; i < map_.rank; ++i) {
      // A negative index wraps to one that is too large.
      const u64 index = copy_.mode == TensorMode::kFourRows ? copy_.coordinates[1 + row_] : wheels_[i].index;
      if (index >= map_.sizes[i]) return std::nullopt;
      address += index * map_.strides[i - 1];
    }
    return address;
  }

  void advance() {
    ++row_;
    for (u32 i = 1; i < map_.rank; ++i) {
      Wheel& wheel = wheels_[i];
      wheel.index += map_.element_strides[i];
      if (wheel.index < wheel.end) return;
      wheel.index = wheel.first;
    }
  }

 private:
  struct Wheel {
    s64 index = 0;
    s64 first = 0;
    s64 end = 0;
  };

  const TensorMap& map_;
  const TensorCopy& copy_;
  std::array<Wheel, TensorMap::kMaxRank> wheels_;
  u64 row_ = 0;
};

// Takes runs at their shared offsets before the swizzle.
class PieceWriter {
 public:
  PieceWriter(const TensorMap& map, std::vector<Piece>& out) : out_(out) {
    using Atom = TensorMap::Atom;
    atom_bytes_ = map.atom == Atom::k16 ? kChunkBytes : map.atom == Atom::k64 ? 64 : 32;
    if (map.swizzle == TensorMap::Swizzle::kOff) return;
    swizzled_bits_ = (kChunkBytes << static_cast<u32>(map.swizzle)) - atom_bytes_;
    flipped_in_odd_lines_ = map.atom == Atom::k32WithFlips ? kChunkBytes / 2 : 0;
  }

  void add(u32 shared, u64 global, u32 bytes, bool is_outside) {
    while (bytes > 0) {
      // The swizzle flips the bits of an atom's number by those of its line of 128 bytes. Bits below the
      // lowest flipped one are left in order.
      const u32 line = shared / kLineBytes;
      const u32 flips = (line * atom_bytes_ & swizzled_bits_) | line % 2 * flipped_in_odd_lines_;
      const u32 kept_together = flips != 0 ? flips & -flips : kLineBytes;
      const u32 room = kept_together - (shared & (kept_together - 1));
      const u32 length = swizzled_bits_ == 0 ? bytes : std::min(bytes, room);
      append(shared ^ flips, is_outside ? 0 : global, length, is_outside);
      shared += length;
      global += length;
      bytes -= length;
    }
  }

 private:
  void append(u32 shared, u64 global, u32 bytes, bool is_outside) {
    if (!out_.empty()) {
      Piece& last = out_.back();
      if (last.shared + last.bytes == shared && last.is_outside == is_outside &&
          (is_outside || last.global + last.bytes == global)) {
        last.bytes += bytes;
        return;
      }
    }
    out_.emplace_back() = {shared, global, bytes, is_outside};
  }

  u32 atom_bytes_;
  u32 swizzled_bits_ = 0;
  u32 flipped_in_odd_lines_ = 0;
  std::vector<Piece>& out_;
};

// For a row that is inside the tensor in every other dimension. `start` and `limit` are the bytes from
// `row_address` to the row's first element and to the tensor's edge.
void add_row(const BoxShape& shape, u32 shared, u64 row_address, s64 start, s64 limit, PieceWriter& writer) {
  if (shape.steps[0] > 1) {
    const u32 unit = shape.unit_bits / 8;
    for (u32 i = 0; i < shape.counts[0]; ++i) {
      const s64 at = start + i * shape.steps[0] * unit;
      writer.add(shared + i * unit, row_address + at, unit, at < 0 || at >= limit);
    }
    return;
  }
  const auto first = static_cast<u32>(std::clamp<s64>(-start, 0, shape.width));
  const auto end = static_cast<u32>(std::clamp<s64>(limit - start, first, shape.width));
  writer.add(shared, 0, first, true);
  writer.add(shared + first, row_address + start + first, end - first, false);
  writer.add(shared + end, 0, shape.width - end, true);
}

// Each 16 elements start a chunk. Such a row is wholly inside the tensor or outside it.
void add_padded_row(const BoxShape& shape, u32 shared, u64 global, PieceWriter& writer) {
  const u32 bytes = 16 * shape.unit_bits / 8;
  for (u32 chunk = shared; chunk < shared + shape.padded_width; chunk += kChunkBytes, global += bytes) {
    writer.add(chunk, global, bytes, false);
    writer.add(chunk + bytes, 0, kChunkBytes - bytes, true);
  }
}

}  // namespace

u64 box_bytes(const TensorMap& map, const TensorCopy& copy) {
  const BoxShape shape(map, copy);
  return shape.rows * shape.width;
}

void box_pieces(const TensorMap& map, const TensorCopy& copy, u32 shared_offset, std::vector<Piece>& out) {
  out.clear();
  const BoxShape shape(map, copy);
  PieceWriter writer(map, out);
  const s64 start = s64{copy.coordinates[0]} * shape.unit_bits / 8;
  const s64 limit = align_up<s64>(map.sizes[0] * shape.unit_bits / 8, copy.is_load ? 1 : kChunkBytes);
  const bool are_rows_outside = start + shape.width <= 0 || start >= limit;

  RowWalk walk(map, copy, shape);
  for (u64 row = 0; row < shape.rows; ++row, walk.advance()) {
    const std::optional<u64> address = walk.address();
    const auto shared = static_cast<u32>(shared_offset + row * shape.pitch);
    if (!address || (map.is_padded() && are_rows_outside)) {
      writer.add(shared, 0, shape.padded_width, true);
    } else if (map.is_padded()) {
      add_padded_row(shape, shared, *address + start, writer);
    } else {
      add_row(shape, shared, *address, start, limit, writer);
    }
  }
}

}  // namespace warpsan::machine
