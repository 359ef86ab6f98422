#include "explore/survey.h"

#include <algorithm>

#include "machine/steering.h"

namespace warpsan::explore {
namespace {

constexpr size_t kMostSites = 8;
constexpr size_t kMostCopies = 8;  // since a token names each

Schedule delaying(const std::vector<Pc>& copies, u64 block, u64 warp) {
  Schedule schedule;
  for (const Pc pc : copies) schedule.delays.push_back({Delay::When::kBefore, pc, block, warp});
  return schedule;
}

}  // namespace

void Survey::accessed(const machine::AccessEvent& event) {
  contention_.accessed(event);
  const Pc pc = event.access->pc;
  if (is_reached_[pc]) return;
  is_reached_[pc] = true;
  reached_.insert(pc);
  const lower::Program& program = subject_.program();
  if (!machine::is_switch_point(program, pc)) return;
  const auto site =
      std::ranges::find_if(sites_, [&](const Site& each) { return program.same_source(each.copies[0], pc); });
  if (site == sites_.end() && sites_.size() < kMostSites) {
    sites_.push_back({event.where, event.region->is_private(), {pc}});
  } else if (site != sites_.end() && site->copies.size() < kMostCopies) {
    site->copies.push_back(pc);
  }
}

std::vector<Schedule> Survey::reversals() const {
  std::vector<Schedule> schedules;
  std::vector<Schedule> narrower;
  for (const auto& [first, is_private, copies] : sites_) {
    const bool is_between_blocks = subject_.launch.grid.volume() > 1 && !is_private;
    if (is_between_blocks) schedules.push_back(delaying(copies, first.block, Delay::kAny));
    if (subject_.launch.warps() > 1)
      (is_between_blocks ? narrower : schedules).push_back(delaying(copies, first.block, first.warp));
  }
  schedules.insert(schedules.begin() + (schedules.empty() ? 0 : 1), {.shuffle = Schedule::kReversed});
  schedules.insert(schedules.end(), narrower.begin(), narrower.end());
  return schedules;
}

}  // namespace warpsan::explore
