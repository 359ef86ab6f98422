#include "check/speculative_findings.h"

#include <algorithm>
#include <mutex>

#include "check/findings.h"

namespace warpsan::check {

void SpeculativeFindings::add(const FindingKey& key, u64 count, const std::function<report::Finding()>& word,
                              u32 rank) {
  if (is_aborted_) return;
  ++now_.second;
  const auto [entry, is_new] = pending_.try_emplace(key);
  Pending& pending = entry->second;
  if (is_new || now_ < pending.first) {
    static std::mutex wording;  // names and stacks are looked up lazily
    const std::scoped_lock lock(wording);
    pending.first = now_;
    pending.prepared = {key, rank, word()};
  }
  pending.count += count;
  is_aborted_ = pending.prepared.finding.severity == report::Severity::kError;
  has_race_ |= key.checker == Checker::kRace;
}

void SpeculativeFindings::take_from(SpeculativeFindings& other) {
  for (auto& [key, theirs] : other.pending_) {
    const auto [entry, is_new] = pending_.try_emplace(key);
    const u64 count = entry->second.count + theirs.count;
    if (is_new || theirs.first < entry->second.first) entry->second = std::move(theirs);
    entry->second.count = count;
  }
  other.pending_.clear();
}

void SpeculativeFindings::release_to(Findings& findings) {
  std::vector<const Pending*> in_order;
  in_order.reserve(pending_.size());
  for (const auto& [key, pending] : pending_) in_order.push_back(&pending);
  std::ranges::sort(in_order, {}, &Pending::first);
  for (const Pending* pending : in_order) findings.add(pending->prepared, pending->count);
}

}  // namespace warpsan::check
