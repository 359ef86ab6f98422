#pragma once

#include <algorithm>

#include "machine/events.h"

namespace warpsan::check {

// A set of a region's words, one bit each.
class WordSet {
 public:
  explicit WordSet(u32 region_bytes) : size_(region_bytes / kBytesPerChunk + 2) {}

  // For accesses of whole words.
  bool meets(const machine::AccessEvent& event) const {
    if (end_ <= event.begin || event.end <= begin_) return false;
    u64 common = 0;
    for_each_chunk(event, [&](u32 chunk, u64 bits) { common |= chunks_.get()[chunk] & bits; });
    return common != 0;
  }

  void add(const machine::AccessEvent& event) {
    if (chunks_ == nullptr) chunks_ = zeroed_array<u64>(size_);
    for_each_chunk(event, [&](u32 chunk, u64 bits) { chunks_.get()[chunk] |= bits; });
    begin_ = std::min(begin_, event.begin);
    end_ = std::max(end_, event.end);
  }

  void clear() {
    if (end_ == 0) return;
    std::fill(chunks_.get() + begin_ / kBytesPerChunk, chunks_.get() + end_ / kBytesPerChunk + 1, 0);
    begin_ = ~u32{0};
    end_ = 0;
  }

 private:
  static constexpr u32 kBytesPerChunk = 256;

  template <typename Visit>
  static void for_each_chunk(const machine::AccessEvent& event, const Visit& visit) {
    const auto bits_of = [](u32 offset, u32 bytes) { return ~u64{0} >> (64 - bytes / 4) << offset / 4 % 64; };
    if (!event.pattern->is_contiguous) {
      const u32 bytes = event.access->bytes();
      u32 chunk = event.begin / kBytesPerChunk;
      u64 bits = 0;
      for (const u32 lane : EachLane(event.where.lanes)) {
        const u32 offset = event.offsets[lane];
        if (offset / kBytesPerChunk != chunk)
          visit(std::exchange(chunk, offset / kBytesPerChunk), std::exchange(bits, 0));
        bits |= bits_of(offset, bytes);
      }
      return visit(chunk, bits);
    }
    for (u32 offset = event.begin; offset < event.end;) {
      const u32 bytes = std::min(event.end - offset, kBytesPerChunk - offset % kBytesPerChunk);
      visit(offset / kBytesPerChunk, bits_of(offset, bytes));
      offset += bytes;
    }
  }

  u32 size_;
  Zeroed<u64> chunks_;
  u32 begin_ = ~u32{0};
  u32 end_ = 0;
};

}  // namespace warpsan::check
