#include "check/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/cause/causes.h"

namespace warpsan::check {

PreparedFinding prepare_finding(const Race& race) { return {race.key(), race.rank(), describe_race(race)}; }

void Findings::add(const Race& race, u64 count) {
  add(
      race.key(), count, [&] { return describe_race(race); }, race.rank());
}

void Findings::add(const PreparedFinding& prepared, u64 count) {
  add(
      prepared.key, count, [&] { return prepared.finding; }, prepared.rank);
}

void Findings::note_new(const report::Finding& finding) {
  entries_.emplace_back();
  if (finding.severity == report::Severity::kError) new_errors_.set(static_cast<size_t>(finding.kind));
}

u32 Findings::send(report::Finding finding, u32 rank) {
  std::string identity = identity_of(finding);
  if (ids_by_lines_.size() >= kMostFindings && !ids_by_lines_.contains(identity)) {
    // All further ones are counted together, but the first error among them is still shown.
    identity = name_of(finding.severity);
    rank = 0;
    if (ids_by_lines_.size() == kMostFindings) {
      sink_->gap(
          {.cause = report::Gap::Cause::kLimit,
           .message = fmt::format("there are more than {} different findings, and the rest are left out",
                                  kMostFindings)});
    }
  }
  const auto [found, is_new] = ids_by_lines_.try_emplace(identity, entries_.size());
  if (is_new) note_new(finding);
  Entry& entry = entries_[found->second];
  if (is_new || rank > entry.rank) {
    entry.rank = rank;
    if (finding.kind == report::Kind::kDataRace && finding.timeline.empty())
      finding.timeline = report::steps_of(finding.sites);
    finding.count = std::max(finding.count, entry.count);
    sink_->finding(found->second, finding);
  }
  return found->second;
}

u32 Findings::add_rerun(const report::Finding& finding) {
  sink_->finding(entries_.size(), finding);
  note_new(finding);
  return entries_.size() - 1;
}

void Findings::send_counts() {
  for (const u32 id : changed_) {
    sink_->count(id, entries_[id].count);
    entries_[id].is_sent = true;
  }
  changed_.clear();
}

}  // namespace warpsan::check
