#include "explore/story.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpsan::explore {
namespace {

using report::Step;

constexpr size_t kMostSteps = 10;

// PTX moves floats as bits, so a large number is shown as those.
std::string value_name(const Event& event, u32 lane) {
  const u32 unused_bits = 64 - 8 * std::min<u32>(event.access->element_bytes, sizeof(u64));
  const s64 value = static_cast<s64>(event.values[lane] << unused_bits) >> unused_bits;
  constexpr s64 kLargestDecimal = 1 << 20;
  return value > -kLargestDecimal && value < kLargestDecimal ? std::to_string(value)
                                                             : fmt::format("{:#x}", event.values[lane]);
}

class Narrator {
 public:
  explicit Narrator(const Subject& subject) : subject_(subject), launch_(subject.launch) {}

  Step tell(const Event& event, const SliceEntry& entry) const {
    Step step = event.is_access() ? tell_access(event, entry) : tell_stop(event);
    step.is_key = entry.is_racing;
    if (const std::optional<Where>& late = entry.unreached_access)
      step.text += fmt::format(", before the access of {} on {}", report::who(launch_, *late),
                               report::line_of(launch_, late->pc, event.where.pc));
    return step;
  }

  // Where the threads of the finding are left, and then its headline.
  std::vector<Step> tell_ending(const report::Finding& ending) const {
    std::vector<Step> steps;
    if (is_race(ending))
      return {{.kind = Step::Kind::kFault,
               .text = "nothing orders the two racing accesses, so they can come either way round"}};
    for (const report::Waiter* waiter : leading_waiters(ending))
      steps.push_back(step_of(Step::Kind::kWait, subject_.where_is(*waiter, ending),
                              "for ever for " + waiter->awaits, "wait"));
    Step last{.kind = Step::Kind::kFault, .text = ending.message, .is_key = true};
    const bool is_told = !ending.waiters.empty() || ending.kind == report::Kind::kBarrierDivergence;
    if (!is_told) {
      // An undefined value is blamed on its load, but only its use has a thread.
      const auto site =
          std::ranges::find_if(ending.sites, [](const auto& each) { return each.thread.has_value(); });
      const Where where = subject_.where_is(site != ending.sites.end() ? *site : ending.sites[0]);
      last = report::step_at(launch_, Step::Kind::kFault, where,
                             fmt::format("{}: {}", report::who(launch_, where), ending.message));
      last.is_key = true;
    }
    steps.push_back(std::move(last));
    return steps;
  }

 private:
  // "warp 1 reads `x`", "lanes 0-15 of warp 1 read `x`".
  Step step_of(Step::Kind kind, const Where& where, const std::string& rest, std::string_view verb) const {
    const bool is_singular = where.lanes == kAllLanes || lane_count(where.lanes) == 1;
    const std::string_view ending = !is_singular ? "" : (verb.ends_with("ch") ? "es" : "s");
    return report::step_at(
        launch_, kind, where,
        fmt::format("{} {}{} {}{}", report::who(launch_, where), verb, ending, rest, caller_of(where.pc)));
  }

  // One line of a helper may serve several steps.
  std::string caller_of(Pc pc) const {
    source::Stack stack = launch_.program->site(pc).stack;
    std::erase_if(stack, [](const source::Frame& frame) { return !frame.is_users(); });
    if (stack.size() < 2 || stack.back().file != stack.front().file ||
        stack.back().line == stack.front().line)
      return "";
    return fmt::format(" (in the call on line {})", stack.back().line);
  }

  // "add", "exch".
  const std::string& operation_of(const Event& atomic) const {
    static const std::array<std::string, 10> kOperations{"add", "exch", "min", "max", "inc",
                                                         "dec", "and",  "or",  "xor", "cas"};
    const std::vector<std::string>& modifiers =
        launch_.program->origins[atomic.where.pc].instruction->modifiers;
    return *std::ranges::find_first_of(kOperations.begin(), kOperations.end() - 1, modifiers.begin(),
                                       modifiers.end());
  }

  Step tell_access(const Event& event, const SliceEntry& entry) const {
    const u32 lane = first_lane(entry.lanes);
    const Where where = event.where.with_lanes(
        entry.lanes & lanes_where([&](u32 other) { return event.offsets[other] == event.offsets[lane]; }));
    const std::string location =
        report::location_name(*event.object, event.first_offset + event.offsets[lane], &launch_);
    const std::string value = value_name(event, lane);
    if (event.access->route.tests_mbarrier)
      return step_of(Step::Kind::kRead, where, fmt::format("the mbarrier {}", location), "test");
    if (event.access->kind == lower::Access::Kind::kLoad)
      return step_of(Step::Kind::kRead, where, fmt::format("{} from {}", value, location), "read");
    if (event.access->kind == lower::Access::Kind::kStore)
      return step_of(Step::Kind::kWrite, where, fmt::format("{} to {}", value, location), "write");
    if (!event.writes())
      return step_of(Step::Kind::kAtomic, where,
                     fmt::format("in a compare-and-swap on {}, which is {}", location, value), "fail");
    if (event.access->atomic.is_cas) {
      const LaneMask winners = where.lanes & ~event.failed;
      return step_of(Step::Kind::kAtomic, where.with_lanes(winners != 0 ? winners : where.lanes),
                     fmt::format("{} into {} with a compare-and-swap", value, location), "put");
    }
    return step_of(Step::Kind::kAtomic, where,
                   fmt::format("{} at {}, with an atomic `{}`", location, value, operation_of(event)),
                   "leave");
  }

  Step tell_stop(const Event& event) const {
    const Where& where = event.where;
    if (event.kind == Event::Kind::kArrival)
      return step_of(Step::Kind::kBarrier, where, "this " + report::call_at(launch_, where.pc), "reach");
    if (event.when != Delay::When::kAtStart)
      return step_of(
          Step::Kind::kHeld, where,
          fmt::format("behind, just {} this", event.when == Delay::When::kBefore ? "before" : "after"),
          "fall");
    Step step = step_of(Step::Kind::kHeld, where, "late", "start");
    step.place = {};
    return step;
  }

  const Subject& subject_;
  const order::LaunchInfo& launch_;
};

TraceFilter filter_for(const Subject& subject, const Schedule& schedule, const Outline& outline) {
  const report::Finding& ending = outline.ending;
  // A race is first seen between other threads, perhaps, than those of the story.
  TraceFilter filter = is_race(ending) && outline.race ? TraceFilter{.keeps_signals = false}
                                                       : TraceFilter{.until = identity_of(ending)};
  std::vector<Where> involved;
  if (outline.race) involved = {outline.race->first, outline.race->second};
  for (const source::SourceLocation& site : ending.sites) involved.push_back(subject.where_is(site));
  for (const report::Waiter& waiter : ending.waiters) involved.push_back(subject.where_is(waiter, ending));
  for (const Where& where : involved) {
    filter.blocks.insert(where.block);
    filter.sites.insert(where.pc);
  }
  const Replay replay(subject.checkpoint, schedule);
  constexpr size_t kMostBlocks = 16;
  for (const Delay& delay : replay.steering().all_delays()) {
    if (filter.blocks.size() < kMostBlocks) filter.blocks.insert(delay.block);
    filter.sites.insert(delay.site);
  }
  return filter;
}

}  // namespace

std::vector<Step> tell_story(const Subject& subject, const Schedule& schedule, const Outline& outline) {
  Trace trace(filter_for(subject, schedule, outline));
  const Replay replay(subject.checkpoint, schedule, &trace);
  const Narrator narrator(subject);
  const std::vector<Step> last_steps = narrator.tell_ending(outline.ending);
  std::vector<Step> steps;
  for (const auto& [index, entry] : slice_trace(subject, trace, outline, kMostSteps - last_steps.size()))
    steps.push_back(narrator.tell(trace.events()[index], entry));
  steps.insert(steps.end(), last_steps.begin(), last_steps.end());
  return steps;
}

}  // namespace warpsan::explore
