// Addresses in the host's memory.
#pragma once

#include <algorithm>
#include <atomic>

#include "support/integers.h"

namespace warpsan::host {

inline constexpr u64 kPageBytes = 4096;

struct Range {
  u64 begin = 0;
  u64 end = 0;

  static Range of(u64 address, u64 size) { return {address, address + size}; }
  static Range of(const void* pointer, u64 size) { return of(reinterpret_cast<u64>(pointer), size); }
  static Range page_at(u64 address) { return of(address, 1).pages(); }

  bool is_empty() const { return end <= begin; }
  u64 size() const { return end - begin; }
  u8* data() const { return reinterpret_cast<u8*>(begin); }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(Range other) const { return !within(other).is_empty(); }
  Range within(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  // The pages that it touches, and those that it fills.
  Range pages() const { return {begin - begin % kPageBytes, align_up(end, kPageBytes)}; }
  Range whole_pages() const { return {align_up(begin, kPageBytes), end - end % kPageBytes}; }
  bool operator==(const Range&) const = default;
};

// Bounds that only grow. One thread at a time may widen them, and any may ask with no lock.
class Bounds {
 public:
  void widen(Range range) {
    begin_ = std::min(begin_.load(), range.begin);
    end_ = std::max(end_.load(), range.end);
  }
  bool overlaps(Range range) const { return range.overlaps({begin_, end_}); }

 private:
  std::atomic<u64> begin_ = ~u64{0};
  std::atomic<u64> end_ = 0;
};

}  // namespace warpsan::host
