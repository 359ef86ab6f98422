#include "explore/strategy.h"

#include <set>

namespace warpsan::explore {

Strategy::Strategy(const Subject& subject, const Replay& baseline)
    : subject_(subject), visits_(baseline.steering().visits()) {
  std::set<Pc> racing;
  for (const report::Finding& finding : baseline.findings()) {
    for (const source::SourceLocation& site : finding.sites) {
      if (is_race(finding) && site.thread) racing.insert(site.position);
    }
  }
  const lower::Program& program = subject.program();
  for (Pc pc = 0; pc < visits_.size(); ++pc) {
    if (!machine::is_switch_point(program, pc) && !(racing.contains(pc) && visits_[pc] != 0)) continue;
    std::vector<std::vector<Pc>>& sites = visits_[pc] != 0 ? reached_ : unreached_;
    auto copies = std::ranges::find_if(
        sites, [&](const std::vector<Pc>& each) { return program.same_source(each[0], pc); });
    if (copies == sites.end()) copies = sites.emplace(copies);
    copies->push_back(pc);
  }
}

Schedule Strategy::schedule(u64 number) const {
  const Settings& settings = subject_.settings();
  Draws draws(fold(fold(settings.seed, subject_.number()), number));
  Schedule schedule;
  // A walk finds the faults that need many switches close together.
  constexpr u64 kWalkEvery = 7;
  schedule.walks = settings.walks_at_random || number % kWalkEvery == 0;
  if (schedule.walks || draws.one_in(2)) schedule.shuffle = 1 + draws.below(0xFFFF'FFFF);
  if (schedule.walks) return schedule;

  if (schedule.shuffle == 0 && draws.one_in(2)) schedule.delays.push_back(draw_late_start(draws));
  constexpr u64 kMostChangePoints = 3;
  for (u64 left = reached_.empty() ? 0 : 1 + draws.below(kMostChangePoints); left > 0; --left) {
    const Delay delay = draw_change_point(draws);
    schedule.delays.insert(
        schedule.delays.begin() + static_cast<s64>(draws.below(schedule.delays.size() + 1)), delay);
  }
  return schedule;
}

Delay Strategy::draw_late_start(Draws& draws) const {
  const u64 blocks = subject_.launch.grid.volume();
  Delay delay{.block = draws.small_below(blocks)};
  if (blocks == 1 || draws.one_in(2)) delay.warp = draws.small_below(subject_.launch.warps());
  return delay;
}

Delay Strategy::draw_change_point(Draws& draws) const {
  // Another order may take threads into code that the base order does not.
  const auto& sites = !unreached_.empty() && draws.one_in(4) ? unreached_ : reached_;
  const std::vector<Pc>& copies = sites[draws.below(sites.size())];
  Delay delay{.when = Delay::When::kBefore, .site = copies[draws.below(copies.size())]};
  const u64 visits = std::max<u64>(visits_[delay.site], 1);
  switch (draws.below(4)) {
    case 0:  // one warp is always slow here
      delay.block = draws.small_below(subject_.launch.grid.volume());
      delay.warp = draws.small_below(subject_.launch.warps());
      break;
    case 1:
      delay.visit = draws.small_below(visits);
      break;
    case 2:  // as the last item is taken, or the last block arrives
      delay.visit = visits - 1 - draws.small_below(visits);
      break;
    default:
      delay.visit = draws.below(visits);
  }
  return delay;
}

}  // namespace warpsan::explore
