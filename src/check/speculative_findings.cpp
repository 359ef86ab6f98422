#include "check/speculative_findings.h"

#include <algorithm>

#include "check/findings.h"

namespace warpsan::check {

void SpeculativeFindings::add(const FindingKey& key, u64 count,
                              const std::function<report::Finding()>& describe, u32 rank) {
  if (is_aborted_) return;
  ++now_.second;
  const auto [entry, is_new] = held_.try_emplace(key);
  Held& held = entry->second;
  if (is_new || now_ < held.first) {
    static std::mutex describing;  // names and stacks are looked up lazily
    const std::scoped_lock hold(describing);
    held = {now_, describe(), rank, held.count};
  }
  held.count += count;
  is_aborted_ = held.finding.severity == report::Severity::kError;
  has_race_ |= key.checker == Checker::kRace;
}

void SpeculativeFindings::take_from(SpeculativeFindings& other) {
  for (auto& [key, theirs] : other.held_) {
    const auto [entry, is_new] = held_.try_emplace(key);
    const u64 count = entry->second.count + theirs.count;
    if (is_new || theirs.first < entry->second.first) entry->second = std::move(theirs);
    entry->second.count = count;
  }
  other.held_.clear();
}

void SpeculativeFindings::release_to(Findings& findings) {
  std::vector<std::pair<FindingKey, Held>> in_order(held_.begin(), held_.end());
  std::ranges::sort(in_order, {}, [](const auto& entry) { return entry.second.first; });
  for (const auto& entry : in_order) {
    const Held& held = entry.second;
    findings.add(
        entry.first, held.count, [&] { return held.finding; }, held.rank);
  }
}

}  // namespace warpsan::check
