// Warp accesses that cannot conflict with each other, kept whole. Most are dropped unread at the next
// barrier or host wait; they go into the cells only if something that could conflict comes near them.
#pragma once

#include <algorithm>
#include <vector>

#include "check/race/extent.h"
#include "check/race/ledger.h"
#include "support/simd.h"

namespace warpsan::check {

class AccessLog {
 public:
  struct Entry {
    Time time = 0;
    u32 warp : 10 = 0;
    u32 site : 22 = 0;
    LaneMask lanes = 0;
    u32 begin = 0;
    u32 pattern = 0;  // where each lane's offset from `begin` is kept
    Time floor = 0;   // every access before this time preceded it
  };

  const std::vector<Entry>& entries() const { return entries_; }
  // The lanes that took no part have a valid one too.
  Lanes offsets(const Entry& entry, u32 bytes) const {
    Lanes result = broadcast(entry.begin);
    if (entry.pattern == kContiguous) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += lane * bytes;
      return result;
    }
    const u32* kept = &patterns_[entry.pattern];
    if (is_sparse(entry)) {
      for (const u32 lane : EachLane(entry.lanes)) result[lane] = *kept++;
    } else {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += kept[lane];
    }
    return result;
  }
  Time newest() const { return extent_.newest(); }
  bool has_strong_access() const { return has_strong_access_; }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + patterns_.size() * sizeof(u32); }
  bool may_conflict(u32 begin, u32 end, Time floor) const { return extent_.may_touch(begin, end, floor); }

  template <VectorTarget Target>
  void add(Entry entry, const machine::AccessEvent& event) {
    entry.begin = event.begin;
    entry.pattern = kContiguous;
    if (is_sparse(entry)) {
      entry.pattern = patterns_.size();
      for (const u32 lane : EachLane(entry.lanes)) patterns_.push_back(event.offsets[lane]);
    } else if (!event.is_contiguous || entry.lanes != kAllLanes) {
      Lanes pattern;
      for (u32 lane = 0; lane < kWarpSize; ++lane) pattern[lane] = event.offsets[lane] - event.begin;
      const auto repeats = [&](u32 lane) { return patterns_[recent_ + size_t{lane}] == pattern[lane]; };
      if (recent_ == kContiguous || Simd<Target>::where(repeats) != kAllLanes) add_pattern(pattern);
      entry.pattern = recent_;
    }
    entries_.push_back(entry);
    has_strong_access_ |= event.access->is_strong();
    extent_.add(entry.time, event.begin, event.end, entry.floor);
  }

  void clear() {
    entries_.clear();
    patterns_.clear();
    extent_ = {};
    recent_ = kContiguous;
    has_strong_access_ = false;
  }

  static constexpr u32 kContiguous = ~u32{0};

 private:
  // Such an entry keeps only its own lanes' offsets.
  static bool is_sparse(const Entry& entry) { return lane_count(entry.lanes) <= kWarpSize / 2; }
  [[gnu::noinline]] void add_pattern(const Lanes& pattern) {
    recent_ = patterns_.size();
    patterns_.insert(patterns_.end(), pattern.begin(), pattern.end());
  }

  std::vector<Entry> entries_;
  std::vector<u32> patterns_;
  u32 recent_ = kContiguous;
  Extent extent_;
  bool has_strong_access_ = false;
};

}  // namespace warpsan::check
