// Warp accesses that cannot conflict with each other, kept whole. Most are dropped unread at the next
// barrier or host wait; they go into the cells only if something that could conflict comes near them.
#pragma once

#include <algorithm>
#include <vector>

#include "check/race/extent.h"
#include "check/race/ledger.h"

namespace warpsan::check {

class AccessLog {
 public:
  struct Entry {
    Time time = 0;
    u32 first_thread = 0;  // of its warp
    u32 site = 0;
    LaneMask lanes = 0;
    u32 begin = 0;
    u32 pattern = 0;  // where each lane's offset from `begin` is kept
    Time floor = 0;   // every access before this time preceded it
  };

  std::span<const Entry> entries() const { return entries_; }
  // The lanes that took no part have a valid one too.
  Lanes offsets(const Entry& entry, u32 bytes) const {
    Lanes result = broadcast(entry.begin);
    if (entry.pattern == kContiguous) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += lane * bytes;
      return result;
    }
    const u32* kept = &patterns_[entry.pattern];
    if (entry.lanes != kAllLanes) {
      for (const u32 lane : EachLane(entry.lanes)) result[lane] += *kept++;
    } else {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += kept[lane];
    }
    return result;
  }
  Time newest() const { return extent_.newest(); }
  bool has_strong_access() const { return has_strong_access_; }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + patterns_.size() * sizeof(u32); }
  bool may_conflict(u32 begin, u32 end, Time floor) const { return extent_.may_touch(begin, end, floor); }

  void add(const machine::AccessEvent& event, LaneMask lanes, u32 site, Time time, Time floor) {
    const machine::Pattern& pattern = *event.pattern;
    u32 kept = kContiguous;
    if (lanes != kAllLanes || !pattern.is_contiguous) {
      if (pattern.id != recent_id_ || lanes != recent_lanes_) keep_pattern(pattern, lanes);
      kept = recent_;
    }
    entries_.emplace_back() = {time, event.where.warp * kWarpSize, site, lanes, event.begin, kept, floor};
    has_strong_access_ |= event.access->is_strong();
    extent_.add(time, event.begin, event.end, floor);
  }

  void clear() {
    entries_.clear();
    patterns_.clear();
    extent_ = {};
    recent_id_ = 0;
    has_strong_access_ = false;
  }

  static constexpr u32 kContiguous = ~u32{0};

 private:
  // Only these lanes' steps are kept.
  [[gnu::noinline]] void keep_pattern(const machine::Pattern& pattern, LaneMask lanes) {
    recent_ = patterns_.size();
    recent_id_ = pattern.id;
    recent_lanes_ = lanes;
    if (lanes == kAllLanes) {
      patterns_.insert(patterns_.end(), pattern.steps.begin(), pattern.steps.end());
    } else {
      for (const u32 lane : EachLane(lanes)) patterns_.push_back(pattern.steps[lane]);
    }
  }

  std::vector<Entry, LargeAllocator<Entry>> entries_;
  std::vector<u32, LargeAllocator<u32>> patterns_;
  u32 recent_ = 0;
  u64 recent_id_ = 0;
  LaneMask recent_lanes_ = 0;
  Extent extent_;
  bool has_strong_access_ = false;
};

}  // namespace warpsan::check
