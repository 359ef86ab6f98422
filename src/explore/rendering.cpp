#include "explore/rendering.h"

#include <fmt/format.h>

#include "explore/story.h"
#include "explore/tokens.h"

namespace warpsan::explore {

report::Finding render_finding(const Subject& subject, const Schedule& schedule,
                               const std::string& identity) {
  const Replay replay(subject.checkpoint, schedule);
  report::Finding finding = *replay.find(identity);
  Outline outline{finding};
  if (can_be_reversed(subject, finding))
    outline.race = {subject.where_is(finding.sites[1]), subject.where_is(finding.sites[0])};
  finding.rerun = {.launch = subject.number(),
                   .token = token_for(subject, schedule, tag_of(finding), false),
                   .story = tell_story(subject, schedule, outline)};
  return finding;
}

std::vector<report::Finding> render_consequence(const Subject& subject, const Replay& baseline,
                                                const Consequence& consequence, const std::string& race) {
  const Replay replay(subject.checkpoint, consequence.schedule);
  std::vector<report::Finding> findings{*replay.find(race)};
  if (!consequence.fault.empty()) findings.push_back(*replay.find(consequence.fault));
  // If the base order has the fault too, nobody has to fall behind for it.
  const bool tells_delays = consequence.fault.empty() || baseline.find(consequence.fault) == nullptr;
  const report::Rerun rerun{
      .launch = subject.number(),
      .token = token_for(subject, consequence.schedule, tag_of(findings.front()), true),
      .story = tell_story(subject, consequence.schedule, {findings.back(), consequence.pair, tells_delays})};
  for (report::Finding& finding : findings) finding.rerun = rerun;
  findings.front().rerun->consequence = consequence.sentence;
  if (findings.size() > 1) {
    const auto line_of = [&](size_t site) {
      return report::line_of(subject.launch, findings.front().sites[site].position,
                             findings.back().sites[0].position);
    };
    findings.back().rerun->consequence = fmt::format(
        "this follows from the race between {} and {}, so repair that first", line_of(1), line_of(0));
  }
  return findings;
}

report::Gap render_gap(const Subject& subject, const Replay& replay) {
  report::Gap gap = replay.gaps().front();
  gap.help.push_back(fmt::format("only some schedules come to this; repeat one with `--replay {}`",
                                 token_for(subject, replay.schedule(), 0, false)));
  return gap;
}

}  // namespace warpsan::explore
