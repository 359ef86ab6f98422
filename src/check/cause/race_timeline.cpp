// The two accesses of a race, and the latest synchronisation of each kind that their threads executed.
#include <fmt/format.h>

#include <algorithm>

#include "check/cause/causes.h"

namespace warpsan::check {
namespace {

using report::Step;

class RaceTimeline {
 public:
  explicit RaceTimeline(const Race& race)
      : race_(race), launch_(race.later.launch()), in_one_block_(race.relation() <= Relation::kBlock) {}

  std::vector<Step> steps(std::vector<Step> accesses) {
    const Party& earlier = race_.earlier;
    const Party& later = race_.later;
    const Mark& barrier = race_.order->last_barrier();
    if (barrier.time != 0) {
      add(later, barrier, Step::Kind::kBarrier, "the block passes " + launch_.call_at(barrier.pc));
      if (in_one_block_) moments_.back().step.track.clear();
    }
    if (race_.relation() == Relation::kBlock) add_warp(earlier);
    if (!in_one_block_) add_trail(earlier, earlier.block->trail, launch_.block_name(earlier.block->index));
    moments_.push_back({earlier.stamp.time, false, accesses[0]});
    add_warp(later);
    std::ranges::stable_sort(moments_, {},
                             [](const Moment& moment) { return std::pair(moment.time, moment.order()); });

    std::vector<Step> steps;
    for (Moment& moment : moments_) steps.push_back(std::move(moment.step));
    if (const std::optional<Pc> pc =
            in_one_block_ ? race_.order->barrier_awaited_by(earlier.warp()) : std::nullopt)
      steps.push_back(launch_.step(Step::Kind::kWait, where_is(earlier, *pc),
                                   fmt::format("warp {} waits at {}", earlier.warp(), launch_.call_at(*pc))));
    steps.push_back(accesses[1]);
    return steps;
  }

  static Where where_is(const Party& party, Pc pc) {
    return {.warp = party.warp(), .block = party.block->index, .pc = pc};
  }

 private:
  struct Moment {
    Time time = 0;
    bool begins_time = false;  // a barrier or a fence does, so an access with its time comes after it
    Step step;

    int order() const { return begins_time ? 0 : (step.is_key ? 1 : 2); }
  };

  void add(const Party& party, const Mark& mark, Step::Kind kind, std::string text) {
    const bool begins_time = kind == Step::Kind::kBarrier || kind == Step::Kind::kFence;
    moments_.push_back(
        {mark.time, begins_time, launch_.step(kind, where_is(party, mark.pc), std::move(text))});
  }

  void add_trail(const Party& party, const Trail& trail, const std::string& who) {
    if (trail.fence.time != 0)
      add(party, trail.fence, Step::Kind::kFence,
          fmt::format("{} executes {}", who, launch_.call_at(trail.fence.pc)));
    for (const Mark* mark : {&trail.sense, &trail.signal}) {
      if (mark->object == nullptr || mark->pc == race_.earlier.pc() || mark->pc == race_.later.pc()) continue;
      const bool signals = mark == &trail.signal;
      add(party, *mark, signals ? Step::Kind::kWrite : Step::Kind::kRead,
          fmt::format("{} {} {}", who, signals ? "signals through" : "looks at",
                      object_name(*mark->object, &launch_)));
    }
  }

  void add_warp(const Party& party) {
    const WarpOrder& warp = race_.order->warp(party.warp());
    const std::string who = fmt::format("warp {}", party.warp());
    for (const Mark* mark : {&warp.warp_barrier, &warp.named_barrier}) {
      if (mark->time != 0)
        add(party, *mark, Step::Kind::kBarrier, fmt::format("{} passes {}", who, launch_.call_at(mark->pc)));
    }
    if (warp.mbarrier.time != 0) add(party, warp.mbarrier, Step::Kind::kBarrier, who + " uses an mbarrier");
    add_trail(party, warp.trail, who);
  }

  const Race& race_;
  const LaunchInfo& launch_;
  bool in_one_block_;
  std::vector<Moment> moments_;
};

}  // namespace

std::vector<Step> timeline_of(const Race& race, const std::vector<source::SourceLocation>& sites) {
  std::vector<Step> accesses = report::steps_of(sites);
  for (const auto& [step, party] :
       {std::pair{&accesses.at(0), &race.earlier}, {&accesses.at(1), &race.later}}) {
    step->track =
        race.relation() == Relation::kDevice
            ? party->owner->operation.stream_name
            : party->launch().step(step->kind, RaceTimeline::where_is(*party, party->pc()), "").track;
  }
  return race.relation() == Relation::kDevice ? accesses : RaceTimeline(race).steps(std::move(accesses));
}

}  // namespace warpsan::check
