// What the lanes of one warp know of each other: for each pair, a time before which the second's accesses
// precede the first. While the whole warp synchronises together, one watermark says it all.
#pragma once

#include <algorithm>
#include <vector>

#include "order/clock.h"
#include "support/lanes.h"

namespace warpsan::order {

class LaneOrder {
 public:
  Time watermark() const { return watermark_; }
  bool is_uniform() const { return rows_.empty(); }
  Time known(u32 lane, u32 other) const { return is_uniform() ? watermark_ : rows_[lane][other]; }

  void set_watermark(Time time) {
    watermark_ = time;
    rows_.clear();
  }

  // What any of the lanes knows.
  Lanes pooled(LaneMask lanes) const {
    Lanes row = broadcast(watermark_);
    for (const u32 lane : EachLane(is_uniform() ? 0 : lanes)) raise(row, rows_[lane]);
    return row;
  }

  void teach(LaneMask lanes, const Lanes& row) {
    if (is_uniform()) rows_.assign(kWarpSize, broadcast(watermark_));
    for (const u32 lane : EachLane(lanes)) raise(rows_[lane], row);
  }

  // The lanes pool what they know.
  void share(LaneMask lanes) {
    if (!is_uniform()) teach(lanes, pooled(lanes));
  }

  // They also learn all that each has done before `now`.
  void meet(LaneMask lanes, Time now, bool is_whole_warp) {
    if (is_whole_warp) return set_watermark(now);
    Lanes row = pooled(lanes);
    blend(row, broadcast(now), lanes);
    teach(lanes, row);
  }

 private:
  static void raise(Lanes& row, const Lanes& other) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = std::max(row[lane], other[lane]);
  }

  Time watermark_ = 0;
  std::vector<Lanes> rows_;
};

}  // namespace warpsan::order
