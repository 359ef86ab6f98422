// Warp accesses that cannot conflict with each other, kept whole. Most are dropped unread at the next
// barrier or host wait; they go into the cells only if something that could conflict comes near them.
#pragma once

#include <algorithm>
#include <vector>

#include "check/race/ledger.h"

namespace warpsan::check {

class AccessLog {
 public:
  struct Entry {
    Time time = 0;
    u32 warp : 10 = 0;
    u32 site : 22 = 0;
    LaneMask lanes = 0;
    u32 begin = 0;
    u32 pattern = 0;  // each lane's offset from `begin`
    Time floor = 0;   // every access before this time preceded it
  };

  const std::vector<Entry>& entries() const { return entries_; }
  const Lanes& pattern(const Entry& entry) const { return patterns_[entry.pattern]; }
  Time newest() const { return newest_; }
  bool has_strong_access() const { return has_strong_access_; }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + patterns_.size() * sizeof(Lanes); }

  bool may_conflict(u32 begin, u32 end, Time floor) const { return newest_ >= floor && begin < end_ && begin_ < end; }

  void add(Entry entry, const machine::AccessEvent& event) {
    Lanes pattern;
    for (u32 lane = 0; lane < kWarpSize; ++lane) pattern[lane] = event.offsets[lane] - event.begin;
    if (patterns_.empty() || differs(patterns_.back(), pattern)) patterns_.push_back(pattern);
    entry.begin = event.begin;
    entry.pattern = patterns_.size() - 1;
    entries_.push_back(entry);
    begin_ = std::min(begin_, event.begin);
    end_ = std::max(end_, event.end);
    has_strong_access_ |= event.access->is_strong();
    newest_ = std::max(newest_, entry.time);
  }

  void clear() {
    entries_.clear();
    patterns_.clear();
    begin_ = ~u32{0};
    end_ = 0;
    newest_ = 0;
    has_strong_access_ = false;
  }

 private:
  static bool differs(const Lanes& a, const Lanes& b) {
    u32 differences = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) differences |= a[lane] ^ b[lane];
    return differences != 0;
  }

  std::vector<Entry> entries_;
  std::vector<Lanes> patterns_;
  u32 begin_ = ~u32{0};
  u32 end_ = 0;
  Time newest_ = 0;
  bool has_strong_access_ = false;
};

}  // namespace warpsan::check
