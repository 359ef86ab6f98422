#include "explore/bounded_waits.h"

#include <algorithm>
#include <cstring>

namespace warpsan::explore {

void BoundedWaits::accessed(const machine::AccessEvent& event) {
  if (has_given_up_) return;
  const lower::Access& access = *event.access;
  const Where& where = event.where;
  if (!access.is_strong() && !access.route.tests_mbarrier) return go_on(where);
  for (const u32 lane : EachLane(where.lanes)) {
    const u8* const word = event.region->data + event.offset(lane);
    u64 value = 0;
    std::memcpy(&value, word, std::min<size_t>(access.bytes(), sizeof value));
    const auto [latest, is_first] = values_.try_emplace(word, value);
    const bool has_changed = is_first || latest->second != value;
    latest->second = value;

    ThreadState& thread = threads_[{where.block, where.warp, lane}];
    const bool is_atomic = access.kind == lower::Access::Kind::kAtomic;
    const bool reads = access.kind != lower::Access::Kind::kStore && access.observes();
    const bool writes = is_atomic && (access.atomic.is_cas ? !has_lane(event.failed, lane) : has_changed);
    if (reads && !writes) {
      read(thread, word, value);
      continue;
    }
    // An atomic that takes a lock ends the wait for it.
    if (reads && thread.awaited == word) thread.awaited = nullptr;
    has_given_up_ |= thread.awaited != nullptr;
    thread.tries.erase(word);
  }
}

void BoundedWaits::read(ThreadState& thread, const u8* word, u64 value) {
  // Ordinary code often reads a volatile word twice.
  constexpr u32 kFewestTries = 3;
  Tries& tries = thread.tries[word];
  const bool is_in_vain = ++tries.count >= kFewestTries && tries.value == value;
  tries.value = value;
  if (is_in_vain) {
    has_given_up_ |= thread.awaited != nullptr && thread.awaited != word;
    thread.awaited = word;
  } else if (thread.awaited == word) {
    thread.awaited = nullptr;
  }
}

bool BoundedWaits::is_waiting(const Where& where) const {
  const auto first = threads_.lower_bound({where.block, where.warp, 0});
  const auto end = threads_.lower_bound({where.block, where.warp, kWarpSize});
  return std::any_of(first, end, [&](const auto& entry) {
    return entry.second.awaited != nullptr && has_lane(where.lanes, std::get<2>(entry.first));
  });
}

void BoundedWaits::found(const report::Finding& finding) {
  // A trap or an invalid access is a way of going on too. The threads of a hang are still waiting.
  if (!is_race(finding) && finding.kind != report::Kind::kDeadlock) {
    for (const source::SourceLocation& site : finding.sites) go_on(subject_.where_is(site));
  }
  if (!has_given_up_) believed_.insert(identity_of(finding));
}

}  // namespace warpsan::explore
