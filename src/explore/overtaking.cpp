#include "explore/overtaking.h"

namespace warpsan::explore {
namespace {

bool on_one_line(const source::SourceLocation& a, const source::SourceLocation& b) {
  const source::Frame* const first = source::user_frame(a.stack);
  const source::Frame* const second = source::user_frame(b.stack);
  if (first == nullptr || second == nullptr) return a.ptx_line == b.ptx_line;
  return first->file == second->file && first->line == second->line;
}

}  // namespace

bool Overtaking::is_other_site(Pc pc) {
  const auto [entry, is_new] = is_other_site_.try_emplace(pc);
  if (!is_new) return entry->second;
  const source::SourceLocation own = subject_.program().site(delayed_site_);
  const source::SourceLocation other = subject_.program().site(pc);
  const std::vector<source::SourceLocation>& sites = race_.sites;
  return entry->second = (on_one_line(own, sites[0]) && on_one_line(other, sites[1])) ||
                         (on_one_line(own, sites[1]) && on_one_line(other, sites[0]));
}

void Overtaking::accessed(const machine::AccessEvent& event) {
  if (has_other_race_) return;
  if (event.access->pc == delayed_site_) latest_ = Event::of(event);
  if (waiting_.empty()) return;
  const bool is_racing = is_other_site(event.access->pc);
  if (is_racing && pair_) return;
  const Event other = Event::of(event);
  const auto own =
      std::ranges::find_if(waiting_, [&](const Event& each) { return each.conflicts_with(other); });
  if (own == waiting_.end()) return;
  has_other_race_ = !is_racing;
  pair_ = {own->where.with_lanes(own->lanes_meeting(other)),
           other.where.with_lanes(other.lanes_meeting(*own))};
}

void Overtaking::delayed(const Where& where, Delay::When when) {
  if (when != Delay::When::kAfter || !share_a_thread(where, latest_.where)) return;
  waiting_.push_back(latest_);
  waiting_.back().where.lanes &= where.lanes;
}

void Overtaking::released(const Delay& delay) {
  std::erase_if(waiting_, [&](const Event& own) {
    return delay.when == Delay::When::kAfter && own.where.block == delay.block &&
           own.where.warp == delay.warp;
  });
}

}  // namespace warpsan::explore
