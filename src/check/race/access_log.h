// Warp accesses that cannot conflict with each other, kept whole. Most are dropped unread at the next
// barrier or host wait; they go into the cells only if something that could conflict comes near them.
#pragma once

#include <vector>

#include "check/race/extent.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class AccessLog {
 public:
  static constexpr u32 kContiguous = ~u32{0};
  static constexpr u32 kUniform = kContiguous - 1;

  struct Entry {
    Time time = 0;
    u32 first_thread = 0;  // of its warp
    u32 site = 0;
    LaneMask lanes = 0;
    u32 begin = 0;
    u32 pattern = 0;     // where its lanes' offsets from `begin` are kept, or one of the two above
    Time watermark = 0;  // every access before this time preceded it
  };

  std::span<const Entry> entries() const { return entries_; }
  // The lanes that took no part have a valid one too.
  Lanes offsets(const Entry& entry, u32 bytes) const {
    Lanes result = broadcast(entry.begin);
    if (entry.pattern == kContiguous) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += lane * bytes;
    }
    if (entry.pattern >= kUniform) return result;
    const u32* kept = &steps_[entry.pattern];
    if (entry.lanes != kAllLanes) {
      for (const u32 lane : EachLane(entry.lanes)) result[lane] += *kept++;
    } else {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += kept[lane];
    }
    return result;
  }

  Time newest() const { return extent_.newest(); }
  bool has_strong_access() const { return has_strong_access_; }
  // A long log is moved into the cells, where repeated accesses take no further room.
  bool is_long() const { return bytes_ > longest_; }
  void set_longest(size_t bytes) { longest_ = bytes; }

  bool may_conflict(u32 begin, u32 end, Time watermark) const {
    return extent_.may_touch(begin, end, watermark);
  }
  // Whether all that may conflict was done by this warp, before `time`. For the log of one block.
  bool has_only_own(u32 begin, u32 end, Time watermark, u32 warp, Time time) const {
    return warp == last_warp_ && extent_.newest() < time &&
           !before_last_warp_.may_touch(begin, end, watermark);
  }

  void add(const machine::AccessEvent& event, LaneMask lanes, u32 site, Time time, Time watermark) {
    const machine::Pattern& pattern = *event.pattern;
    u32 kept = pattern.span == 0 ? kUniform : kContiguous;
    if (pattern.span != 0 && (lanes != kAllLanes || !pattern.is_contiguous)) {
      Kept& recent = recent_[event.access_index % recent_.size()];
      if (recent.id != pattern.id || recent.lanes != lanes) recent = keep(pattern, lanes);
      kept = recent.position;
    }
    if (entries_.size() == entries_.capacity()) grow();
    entries_.emplace_back() = {time, event.where.warp * kWarpSize, site, lanes, event.begin, kept, watermark};
    bytes_ += sizeof(Entry);
    has_strong_access_ |= event.access->is_strong();
    if (std::exchange(last_warp_, event.where.warp) != event.where.warp) before_last_warp_ = extent_;
    extent_.add(time, event.begin, event.end, watermark);
  }

  void clear();
  void free_room();

 private:
  struct Kept {
    u64 id = 0;
    LaneMask lanes = 0;
    u32 position = 0;
  };

  void grow();
  Kept keep(const machine::Pattern& pattern, LaneMask lanes);

  Extent extent_;
  Extent before_last_warp_;
  u32 last_warp_ = 0;
  bool has_strong_access_ = false;
  size_t bytes_ = 0;
  size_t longest_ = 0;
  std::vector<Entry, LargeAllocator<Entry>> entries_;
  std::vector<u32, LargeAllocator<u32>> steps_;
  size_t step_count_ = 0;  // the rest of `steps_` is room
  std::array<Kept, 64> recent_;
};

}  // namespace warpsan::check
