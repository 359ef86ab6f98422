#include "explore/hit.h"

#include "explore/bounded_waits.h"
#include "explore/rendering.h"
#include "explore/shorten.h"
#include "explore/tokens.h"

namespace warpsan::explore {
namespace {

std::vector<report::Finding> render_with_story(const Subject& subject, const Replay& baseline,
                                               const Hit& hit) {
  const std::string identity = identity_of(hit.finding);
  if (hit.consequence) {
    const std::vector<report::Finding> rendered =
        render_consequence(subject, baseline, *hit.consequence, hit.race);
    return {identity == hit.race ? rendered.front() : rendered.back()};
  }
  const Replay first(subject.checkpoint, hit.schedule);
  // Shortening the schedule and reversing a race take dozens of replays.
  constexpr u64 kMostStepsUnderAuto = 250'000;
  if (subject.settings().auto_schedules && first.weighted_steps() > kMostStepsUnderAuto)
    return {render_finding(subject, hit.schedule, identity)};
  const Schedule schedule = shorten(subject, first, *first.find(identity), [&](const Schedule& candidate) {
    return shows(subject, candidate, identity);
  });
  // The finding is a race and has a consequence, or is the consequence of a race.
  const Replay shortened(subject.checkpoint, schedule);
  for (const report::Finding& race : shortened.findings()) {
    const bool is_itself = identity_of(race) == identity;
    if (schedule.walks || !can_be_reversed(subject, race) || (!is_itself && is_race(hit.finding))) continue;
    u64 runs = 0;
    const std::optional<Consequence> consequence = find_consequence(subject, schedule, race, runs);
    if (!consequence || (!is_itself && consequence->fault != identity)) continue;
    std::vector<report::Finding> rendered =
        render_consequence(subject, baseline, *consequence, identity_of(race));
    if (!is_itself && subject.settings().auto_schedules) return rendered;
    return {is_itself ? rendered.front() : rendered.back()};
  }
  return {render_finding(subject, schedule, identity)};
}

}  // namespace

bool shows(const Subject& subject, const Schedule& schedule, const std::string& identity) {
  if (!subject.settings().auto_schedules)
    return Replay(subject.checkpoint, schedule).find(identity) != nullptr;
  BoundedWaits waits(subject);
  return Replay(subject.checkpoint, schedule, &waits).find(identity) != nullptr &&
         waits.precedes_giving_up(identity);
}

std::vector<report::Finding> render_hit(const Subject& subject, const Replay& baseline, const Hit& hit) {
  std::vector<report::Finding> findings{hit.finding};
  try {
    findings = render_with_story(subject, baseline, hit);
  } catch (const run::Interrupted&) {
    findings[0].rerun = {.launch = subject.number(),
                         .token = token_for(subject, hit.schedule, tag_of(hit.finding), false)};
  }
  for (report::Finding& finding : findings) finding.rerun->schedule = hit.task;
  return findings;
}

}  // namespace warpsan::explore
