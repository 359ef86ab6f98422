// What the lanes of one warp know of each other: for each pair, a time before which the second's accesses
// precede the first. While the whole warp synchronises together, one floor says it all.
#pragma once

#include <algorithm>
#include <vector>

#include "check/race/clock.h"
#include "support/lanes.h"

namespace warpsan::check {

class LaneOrder {
 public:
  Time floor() const { return floor_; }
  bool is_uniform() const { return rows_.empty(); }
  Time known(u32 lane, u32 other) const { return is_uniform() ? floor_ : rows_[lane][other]; }

  void set_floor(Time time) {
    floor_ = time;
    rows_.clear();
  }

  // What any of the lanes knows.
  Lanes pooled(LaneMask lanes) const {
    Lanes row = broadcast(floor_);
    for (const u32 lane : EachLane(is_uniform() ? 0 : lanes)) raise(row, rows_[lane]);
    return row;
  }

  void teach(LaneMask lanes, const Lanes& row) {
    if (is_uniform()) rows_.assign(kWarpSize, broadcast(floor_));
    for (const u32 lane : EachLane(lanes)) raise(rows_[lane], row);
  }

  // The lanes pool what they know.
  void share(LaneMask lanes) {
    if (!is_uniform()) teach(lanes, pooled(lanes));
  }

  // They also learn all that each has done before `now`.
  void meet(LaneMask lanes, Time now, bool is_whole_warp) {
    if (is_whole_warp) return set_floor(now);
    Lanes row = pooled(lanes);
    blend(row, broadcast(now), lanes);
    teach(lanes, row);
  }

 private:
  static void raise(Lanes& row, const Lanes& other) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = std::max(row[lane], other[lane]);
  }

  Time floor_ = 0;
  std::vector<Lanes> rows_;
};

}  // namespace warpsan::check
