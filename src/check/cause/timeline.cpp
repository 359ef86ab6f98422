// The two accesses of a race, and the latest synchronisation of each kind that their threads executed.
#include <algorithm>

#include "check/cause/explanation.h"

namespace warpsan::check {
namespace {

using fault::RaceEvent;

class Timeline {
 public:
  explicit Timeline(const Race& race) : race_(race) {}

  std::vector<RaceEvent> events() {
    const Party& earlier = race_.earlier;
    const bool in_one_block = earlier.block == race_.later.block;
    add(RaceEvent::kBlockBarrier, race_.later, race_.order->last_barrier());
    if (race_.relation() == Relation::kBlock) add_warp(earlier);
    if (!in_one_block) add_trail(earlier, earlier.block->trail, true);
    timed_.push_back({earlier.stamp.time, {RaceEvent::kEarlierAccess}});
    add_warp(race_.later);
    std::ranges::stable_sort(timed_, {}, &Timed::position);

    std::vector<RaceEvent> events;
    events.reserve(timed_.size() + 2);
    for (const Timed& each : timed_) events.push_back(each.event);
    const std::optional<Pc> awaited =
        in_one_block ? race_.order->warp(earlier.warp()).awaited_barrier : std::nullopt;
    if (awaited) events.push_back({RaceEvent::kWaitAtBarrier, warp_at(earlier, *awaited)});
    events.push_back({RaceEvent::kLaterAccess});
    return events;
  }

 private:
  struct Timed {
    Time time = 0;
    RaceEvent event;

    // A barrier or a fence begins a time, so the accesses with that time come after it.
    std::pair<Time, int> position() const {
      if (event.kind == RaceEvent::kFlagWrite || event.kind == RaceEvent::kFlagRead) return {time, 2};
      return {time, event.kind == RaceEvent::kEarlierAccess ? 1 : 0};
    }
  };

  static Where warp_at(const Party& party, Pc pc) {
    return {.warp = party.warp(), .block = party.block->index, .pc = pc};
  }

  void add(RaceEvent::Kind kind, const Party& party, const Mark& mark, bool is_by_block = false) {
    if (mark.time != 0)
      timed_.push_back({mark.time, {kind, warp_at(party, mark.pc), is_by_block, mark.object}});
  }

  void add_trail(const Party& party, const Trail& trail, bool is_by_block) {
    const auto is_flag = [&](const Mark& mark) {
      return mark.object != nullptr && mark.pc != race_.earlier.pc() && mark.pc != race_.later.pc();
    };
    add(RaceEvent::kFence, party, trail.fence, is_by_block);
    if (is_flag(trail.sense)) add(RaceEvent::kFlagRead, party, trail.sense, is_by_block);
    if (is_flag(trail.signal)) add(RaceEvent::kFlagWrite, party, trail.signal, is_by_block);
  }

  void add_warp(const Party& party) {
    const WarpOrder& warp = race_.order->warp(party.warp());
    add(RaceEvent::kPartialBarrier, party, warp.warp_barrier);
    add(RaceEvent::kPartialBarrier, party, warp.named_barrier);
    add(RaceEvent::kMbarrier, party, warp.mbarrier);
    add_trail(party, warp.trail, false);
  }

  const Race& race_;
  std::vector<Timed> timed_;
};

}  // namespace

std::vector<RaceEvent> timeline_of(const Race& race) { return Timeline(race).events(); }

}  // namespace warpsan::check
