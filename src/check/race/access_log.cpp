#include "check/race/access_log.h"

#include <cstring>

namespace warpsan::check {

namespace {

// A vector that has grown this large is given all the room that it can need. That costs nothing until it is
// used, whereas each doubling would copy the whole to fresh pages.
template <typename Vector>
void reserve_if_large(Vector& vector, size_t longest) {
  constexpr size_t kLarge = 128 << 10;
  const size_t element = sizeof(typename Vector::value_type);
  if (vector.size() * element >= kLarge) vector.reserve((longest + kLarge) / element);
}

}  // namespace

void AccessLog::grow() { reserve_if_large(entries_, longest_); }

// Only these lanes' steps are kept.
AccessLog::Kept AccessLog::keep(const machine::Pattern& pattern, LaneMask lanes) {
  if (step_count_ + kWarpSize > steps_.size()) {
    constexpr size_t kGrowth = 1024;
    reserve_if_large(steps_, longest_);
    steps_.resize(step_count_ + kGrowth);
  }
  const Kept kept{pattern.id, lanes, static_cast<u32>(step_count_)};
  u32* next = &steps_[step_count_];
  if (lanes == kAllLanes) {
    std::memcpy(next, &pattern.steps, sizeof(Lanes));
    next += kWarpSize;
  } else {
    for (const u32 lane : EachLane(lanes)) *next++ = pattern.steps[lane];
  }
  step_count_ = next - steps_.data();
  bytes_ += (step_count_ - kept.position) * sizeof(u32);
  return kept;
}

void AccessLog::clear() {
  entries_.clear();
  extent_ = before_last_warp_ = {};
  has_strong_access_ = false;
  bytes_ = 0;
  // A few patterns stay, since the next barrier interval or block is likely to have them again.
  constexpr size_t kFewSteps = 4096;
  if (step_count_ <= kFewSteps) return;
  step_count_ = 0;
  recent_ = {};
}

void AccessLog::free_room() {
  const size_t longest = longest_;
  *this = {};
  longest_ = longest;
}

}  // namespace warpsan::check
