#include "lower/stop_test.h"

namespace warpsan::lower {

// Each lane tries one combination of the conditions.
bool StopTest::add_step(const Op& computation) {
  constexpr size_t kMostSteps = 64;
  constexpr size_t kMostConditions = 5;
  steps_.push_back(computation);
  return steps_.size() <= kMostSteps && conditions_.size() <= kMostConditions;
}

bool StopTest::stops_at(u32 value, u32 word) const {
  if (has_unknown_) return true;
  std::vector<Lanes> slots(values_.size());
  for (size_t slot = 0; slot < slots.size(); ++slot) slots[slot] = broadcast(values_[slot]);
  slots[word % inputs_] = broadcast(value);
  for (size_t index = 0; index < conditions_.size(); ++index) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) slots[conditions_[index]][lane] = lane >> index & 1;
  }
  for (const Op& step : steps_) step.compute({.values = slots.data()}, step.operands);
  LaneMask stopped = 0;
  for (const auto [predicate, stops_if] : exits_)
    stopped |= stops_if ? nonzero_lanes(slots[predicate]) : ~nonzero_lanes(slots[predicate]);
  return stopped == kAllLanes;
}

}  // namespace warpsan::lower
