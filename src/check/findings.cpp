#include "check/findings.h"

#include <algorithm>

#include "check/cause/diagnose_race.h"

namespace warpsan::check {

PreparedFinding prepare_finding(const Race& race) {
  return {race.key(), race.rank(), report::word(diagnose_race(race))};
}

void Findings::add(const Diagnosis& diagnosis, u64 count, Pc first, Pc second) {
  const LaunchInfo& launch = *diagnosis.launch;
  const u32 variant = diagnosis.fault.index() << 16 | static_cast<u32>(diagnosis.kind) << 8 |
                      static_cast<u32>(diagnosis.severity);
  const Key key{Checker::kSynchronisation, launch.op(first), second != kNoPc ? launch.op(second) : nullptr,
                variant};
  add_worded(
      key, count, [&] { return report::word(diagnosis); }, 0);
}

void Findings::add(const Race& race, u64 count) {
  add(
      race.key(), count, [&] { return diagnose_race(race); }, race.rank());
}

void Findings::add(const PreparedFinding& prepared, u64 count) {
  add_worded(
      prepared.key, count, [&] { return prepared.finding; }, prepared.rank);
}

void Findings::add_worded(const Key& key, u64 count, const std::function<report::Finding()>& word, u32 rank) {
  if (speculative_ != nullptr) return speculative_->add(key, count, word, rank);
  if (key != recent_key_) {
    const auto [entry, is_new] = ids_by_key_.try_emplace(key);
    if (is_new) entry->second = send(word(), rank);
    recent_key_ = key;
    recent_id_ = entry->second;
  }
  add_count(recent_id_, count);
}

void Findings::add_count(u32 id, u64 count) {
  if (entries_[id].is_sent) changed_.push_back(id);
  entries_[id].is_sent = false;
  entries_[id].count += count;
}

void Findings::add_provisional_error(const Race& note, u64 count) {
  const auto [entry, is_new] = ids_by_key_.try_emplace(note.key());
  if (is_new) {
    Race race = note;
    race.conflict = Conflict::kOrdinary;
    const report::Finding error = prepare_finding(race).finding;
    const auto known = ids_by_lines_.find(identity_of(error));
    const size_t next_id = entries_.size();
    entry->second = known != ids_by_lines_.end() ? known->second : send(error, race.rank());
    absorb(entry->second, error);
    if (entry->second == next_id) unconfirmed_[next_id] = {error, prepare_finding(note).finding};
  }
  const u32 id = entry->second;
  if (unconfirmed_.contains(id) && !provisional_errors_.contains(id)) {
    provisional_errors_.insert(id);
    show(id, unconfirmed_[id].error);
  }
  add_count(id, count);
}

void Findings::withdraw_provisional_errors() {
  for (const u32 id : std::exchange(provisional_errors_, {})) show(id, unconfirmed_[id].note);
}

u32 Findings::add_retractable(const Race& race, u64 count) {
  add(race, count);
  Entry& entry = entries_[recent_id_];
  if (entry.is_retracted) sink_->finding(recent_id_, entry.shown.value());
  entry.is_retracted = false;
  return recent_id_;
}

void Findings::retract(u32 id) {
  entries_[id].is_retracted = true;
  entries_[id].count = 0;
  sink_->retract(id);
}

void Findings::add_gap(const report::Gap& gap) {
  if (speculative_ != nullptr) return speculative_->abort_speculation();
  sink_->gap(gap);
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
    if (ids_by_lines_.size() == kMostFindings) sink_->gap(report::too_many_findings(kMostFindings));
  }
  const auto [found, is_new] = ids_by_lines_.try_emplace(identity, entries_.size());
  if (is_new) note_new(finding);
  Entry& entry = entries_[found->second];
  const bool confirms = unconfirmed_.erase(found->second) != 0;
  provisional_errors_.erase(found->second);
  if (is_new || confirms || rank > entry.rank) {
    entry.rank = rank;
    show(found->second, std::move(finding));
  } else {
    absorb(found->second, finding);
  }
  return found->second;
}

void Findings::show(u32 id, report::Finding finding) {
  Entry& entry = entries_[id];
  if (entry.shown) report::add_kernels(finding, *entry.shown);
  finding.count = std::max(finding.count, entry.count);
  sink_->finding(id, entry.shown.emplace(std::move(finding)));
}

void Findings::absorb(u32 id, const report::Finding& repeat) {
  const report::Finding& shown = entries_[id].shown.value();
  if (repeat.kernel == shown.kernel || shown.other_kernels.contains(repeat.kernel)) return;
  report::Finding widened = shown;
  report::add_kernels(widened, repeat);
  show(id, std::move(widened));
}

u32 Findings::add_rerun(const report::Finding& finding) {
  sink_->finding(entries_.size(), finding);
  note_new(finding);
  return entries_.size() - 1;
}

void Findings::send_counts() {
  for (const u32 id : changed_) {
    sink_->count(id, std::max<u64>(entries_[id].count, 1));
    entries_[id].is_sent = true;
  }
  changed_.clear();
}

}  // namespace warpsan::check
