#include "check/held_findings.h"

#include <algorithm>

#include "check/findings.h"

namespace warpsan::check {

void HeldFindings::add(const FindingKey& key, u64 count, const std::function<diag::Finding()>& describe,
                       u32 rank) {
  if (has_objection_) return;
  ++now_.second;
  const auto [entry, is_new] = held_.try_emplace(key);
  Held& held = entry->second;
  if (is_new || now_ < held.first) {
    static std::mutex describing;  // names and stacks are looked up lazily
    const std::scoped_lock hold(describing);
    held = {now_, describe(), rank, held.count};
  }
  held.count += count;
  has_objection_ = held.finding.severity == diag::Severity::kError;
  has_race_ |= key.checker == Checker::kRace;
}

void HeldFindings::take_from(HeldFindings& other) {
  for (auto& [key, theirs] : other.held_) {
    const auto [entry, is_new] = held_.try_emplace(key);
    const u64 count = entry->second.count + theirs.count;
    if (is_new || theirs.first < entry->second.first) entry->second = std::move(theirs);
    entry->second.count = count;
  }
  other.held_.clear();
}

void HeldFindings::release_to(Findings& findings) {
  std::vector<std::pair<FindingKey, Held>> in_order(held_.begin(), held_.end());
  std::ranges::sort(in_order, {}, [](const auto& entry) { return entry.second.first; });
  for (const auto& entry : in_order) {
    const Held& held = entry.second;
    findings.add(
        entry.first, held.count, [&] { return held.finding; }, held.rank);
  }
}

}  // namespace warpsan::check
