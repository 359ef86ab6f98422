// The steps of a race's timeline.
#include "report/wording/draft.h"

namespace warpsan::report {
namespace {

using fault::RaceEvent;
using fault::RaceSide;

std::string track_of(const fault::DataRace& race, const RaceSide& side) {
  if (race.relation == Relation::kDevice) return side.operation->stream_name;
  return step_at(*side.launch, Step::Kind::kRead, side.where, "").track;
}

}  // namespace

std::vector<Step> timeline_of(const Draft& draft, const fault::DataRace& race) {
  std::vector<Step> accesses = steps_of(draft.finding.sites);
  accesses.at(0).track = track_of(race, race.earlier);
  accesses.at(1).track = track_of(race, race.later);
  if (race.timeline.empty()) return accesses;

  std::vector<Step> steps;
  for (const RaceEvent& event : race.timeline) {
    const Where& where = event.where;
    const std::string who =
        event.is_by_block ? block_name(*draft.launch, where.block) : fmt::format("warp {}", where.warp);
    const auto add = [&](Step::Kind kind, std::string text) {
      steps.push_back(step_at(*draft.launch, kind, where, std::move(text)));
    };
    switch (event.kind) {
      case RaceEvent::kEarlierAccess:
        steps.push_back(accesses[0]);
        break;
      case RaceEvent::kLaterAccess:
        steps.push_back(accesses[1]);
        break;
      case RaceEvent::kBlockBarrier:
        add(Step::Kind::kBarrier, "the block passes " + draft.call(where.pc));
        // Within one block it crosses every track.
        if (race.relation != Relation::kLaunch) steps.back().track.clear();
        break;
      case RaceEvent::kPartialBarrier:
        add(Step::Kind::kBarrier, fmt::format("{} passes {}", who, draft.call(where.pc)));
        break;
      case RaceEvent::kWaitAtBarrier:
        add(Step::Kind::kWait, fmt::format("{} waits at {}", who, draft.call(where.pc)));
        break;
      case RaceEvent::kMbarrier:
        add(Step::Kind::kBarrier, who + " uses an mbarrier");
        break;
      case RaceEvent::kFence:
        add(Step::Kind::kFence, fmt::format("{} executes {}", who, draft.call(where.pc)));
        break;
      case RaceEvent::kFlagWrite:
        add(Step::Kind::kWrite,
            fmt::format("{} signals through {}", who, object_name(*event.flag, draft.launch)));
        break;
      case RaceEvent::kFlagRead:
        add(Step::Kind::kRead, fmt::format("{} looks at {}", who, object_name(*event.flag, draft.launch)));
        break;
    }
  }
  return steps;
}

}  // namespace warpsan::report
