// A hang on mbarriers: what each has been given in its present phase, and who waits for it.
#include <algorithm>
#include <map>

#include "report/wording/draft.h"

namespace warpsan::report {
namespace {

using cause::StuckMbarriers;
using machine::Mbarrier;
using machine::Wait;

constexpr size_t kMostMbarriers = 8;
constexpr size_t kMostNames = 4;

u64 total(const Mbarrier& mbarrier, u32 Mbarrier::Supply::*field) {
  u64 sum = 0;
  for (const Mbarrier::Supply& supply : mbarrier.supplies) sum += supply.*field;
  return sum;
}

std::string names_of(const LaunchInfo& launch, std::vector<Where> groups) {
  std::ranges::sort(groups, {}, [](const Where& where) { return std::pair(where.block, where.warp); });
  std::vector<std::string> names;
  u64 others = 0;
  for (const Where& where : groups) {
    if (names.size() == kMostNames) others += lane_count(where.lanes);
    if (names.size() < kMostNames) names.push_back(who(launch, where));
  }
  return fmt::format("{}{}", fmt::join(names, ", "),
                     others == 0 ? "" : " and " + counted(others, "more thread"));
}

std::string gifts_of(const Mbarrier::Supply& supply) {
  std::vector<std::string> gifts;
  if (supply.arrivals != 0) gifts.push_back("made " + counted(supply.arrivals, "arrival"));
  if (supply.expected_bytes != 0) gifts.push_back("expected " + counted(supply.expected_bytes, "byte"));
  if (supply.delivered_bytes != 0) gifts.push_back("delivered " + counted(supply.delivered_bytes, "byte"));
  return fmt::format("{}", fmt::join(gifts, " and "));
}

// What was given at each operation, and by whom.
std::vector<std::string> supplies_of(const LaunchInfo& launch, const Mbarrier& mbarrier, Pc near) {
  std::map<Pc, std::pair<Mbarrier::Supply, std::vector<Where>>> by_operation;
  for (const Mbarrier::Supply& supply : mbarrier.supplies) {
    auto& [sum, givers] = by_operation[supply.where.pc];
    sum.arrivals += supply.arrivals;
    sum.expected_bytes += supply.expected_bytes;
    sum.delivered_bytes += supply.delivered_bytes;
    givers.push_back(supply.where);
  }
  std::vector<std::string> lines;
  lines.reserve(by_operation.size());
  for (const auto& [pc, supply] : by_operation)
    lines.push_back(fmt::format("{} {} on {}", names_of(launch, supply.second), gifts_of(supply.first),
                                line_of(launch, pc, near)));
  return lines;
}

std::string account_of(const LaunchInfo& launch, const Wait& wait, const std::vector<Where>& waiters,
                       Pc near) {
  const Mbarrier& mbarrier = *wait.mbarrier;
  const u64 arrivals = total(mbarrier, &Mbarrier::Supply::arrivals);
  const u64 expected = total(mbarrier, &Mbarrier::Supply::expected_bytes);
  const u64 delivered = total(mbarrier, &Mbarrier::Supply::delivered_bytes);
  std::vector<std::string> parts{fmt::format(
      "{}{} is in phase {}, with {} of {}{}", mbarrier_name(location_of(wait)),
      launch.cluster_size() > 1 ? " of " + block_name(launch, wait.where.block) : "", mbarrier.phase,
      arrivals, counted(arrivals + mbarrier.pending_arrivals, "arrival"),
      expected + delivered == 0 ? "" : fmt::format(" and {} of {}", delivered, counted(expected, "byte")))};
  std::ranges::move(supplies_of(launch, mbarrier, near), std::back_inserter(parts));
  parts.push_back(fmt::format("waiting for parity {} on {}: {}", mbarrier.phase % 2,
                              line_of(launch, wait.where.pc, near), names_of(launch, waiters)));
  return fmt::format("{}", fmt::join(parts, "; "));
}

void word_shortfall(Draft& draft, StuckMbarriers::Kind kind, const Wait& wait) {
  const std::string name = mbarrier_name(location_of(wait));
  const std::string bytes = counted(std::abs(wait.mbarrier->pending_bytes), "byte");
  const std::string arrivals = counted(wait.mbarrier->pending_arrivals, "arrival");
  switch (kind) {
    case StuckMbarriers::kMissingBytes:
      return draft.headline("{} waits for {} that no copy delivers", name, bytes);
    case StuckMbarriers::kExtraBytes:
      return draft.headline("{} has been given {} more than it expects", name, bytes);
    case StuckMbarriers::kNoArrivalLeft:
      return draft.headline("{} waits for {} that no thread is left to make", name, arrivals);
    case StuckMbarriers::kBlockEachOther:
      return draft.headline("waits on mbarriers block each other: {} lacks {}", name, arrivals);
  }
}

void add_sites_of_bytes(Draft& draft, const Mbarrier& mbarrier) {
  constexpr size_t kMostSites = 8;
  for (const Mbarrier::Supply& supply : mbarrier.supplies) {
    if ((supply.expected_bytes | supply.delivered_bytes) != 0 && draft.finding.sites.size() < kMostSites)
      draft.site(supply.where, "{} {}", draft.who(supply.where), gifts_of(supply));
  }
}

}  // namespace

void word_stuck_mbarriers(Draft& draft, const StuckMbarriers& stuck) {
  const Wait& first = stuck.mbarriers[0].example;
  word_shortfall(draft, stuck.kind, first);
  if (stuck.kind == StuckMbarriers::kMissingBytes || stuck.kind == StuckMbarriers::kExtraBytes)
    add_sites_of_bytes(draft, *first.mbarrier);
  const size_t shown = std::min(stuck.mbarriers.size(), kMostMbarriers);
  for (const auto& [example, waiters] : std::span(stuck.mbarriers).first(shown))
    draft.finding.notes.push_back(account_of(*draft.launch, example, waiters, first.where.pc));
  if (shown < stuck.mbarriers.size())
    draft.note("{} waited on too", counted(stuck.mbarriers.size() - shown, "more mbarrier"));
}

}  // namespace warpsan::report
