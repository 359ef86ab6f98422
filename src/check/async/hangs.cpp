#include "check/async/hangs.h"

#include <fmt/format.h>

#include <map>

#include "check/async/names.h"

namespace warpsan::check {
namespace {

using machine::Mbarrier;
using machine::Wait;

constexpr size_t kMostMbarriers = 8;
constexpr size_t kMostNames = 4;

u64 total(const Mbarrier& mbarrier, u32 Mbarrier::Supply::*field) {
  u64 sum = 0;
  for (const Mbarrier::Supply& supply : mbarrier.supplies) sum += supply.*field;
  return sum;
}

// A phase that has all its arrivals or unexpected bytes, or at least something, is nearer to the cause than
// one that merely waits.
int nearness(const Wait& wait) {
  if (wait.mbarrier->pending_arrivals == 0 || wait.mbarrier->pending_bytes < 0) return 2;
  return wait.mbarrier->supplies.empty() ? 0 : 1;
}

// One wait for each mbarrier of one cluster, the likeliest cause first.
std::vector<Wait> waits_to_show(const LaunchInfo& launch, const machine::Stall& stall) {
  std::vector<Wait> waits;
  std::ranges::copy_if(stall.waits, std::back_inserter(waits),
                       [](const Wait& wait) { return wait.mbarrier != nullptr; });
  std::ranges::stable_sort(waits, std::greater(), nearness);
  const Clustering clustering = launch.clustering();
  std::vector<Wait> shown;
  for (const Wait& wait : waits) {
    const bool is_near =
        clustering.cluster_of(wait.where.block) == clustering.cluster_of(waits[0].where.block);
    if (is_near && std::ranges::find(shown, wait.mbarrier, &Wait::mbarrier) == shown.end())
      shown.push_back(wait);
  }
  return shown;
}

std::string names_of(const LaunchInfo& launch, std::vector<Where> groups) {
  std::ranges::sort(groups, {}, [](const Where& where) { return std::pair(where.block, where.warp); });
  std::vector<std::string> names;
  u64 others = 0;
  for (const Where& where : groups) {
    if (names.size() == kMostNames) others += lane_count(where.lanes);
    if (names.size() < kMostNames) names.push_back(launch.who(where));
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
                                launch.line_of(pc, near)));
  return lines;
}

std::string account_of(const LaunchInfo& launch, const machine::Stall& stall, const Wait& wait, Pc near) {
  const Mbarrier& mbarrier = *wait.mbarrier;
  const u64 arrivals = total(mbarrier, &Mbarrier::Supply::arrivals);
  const u64 expected = total(mbarrier, &Mbarrier::Supply::expected_bytes);
  const u64 delivered = total(mbarrier, &Mbarrier::Supply::delivered_bytes);
  std::vector<std::string> parts{fmt::format(
      "{}{} is in phase {}, with {} of {}{}", mbarrier_name(*wait.object, wait.offset),
      launch.cluster_size() > 1 ? " of " + launch.block_name(wait.where.block) : "", mbarrier.phase, arrivals,
      counted(arrivals + mbarrier.pending_arrivals, "arrival"),
      expected + delivered == 0 ? "" : fmt::format(" and {} of {}", delivered, counted(expected, "byte")))};
  std::ranges::move(supplies_of(launch, mbarrier, near), std::back_inserter(parts));
  std::vector<Where> waiters;
  for (const Wait& other : stall.waits) {
    if (other.mbarrier == &mbarrier) waiters.push_back(other.where);
  }
  parts.push_back(fmt::format("waiting for parity {} on {}: {}", mbarrier.phase % 2,
                              launch.line_of(wait.where.pc, near), names_of(launch, waiters)));
  return fmt::format("{}", fmt::join(parts, "; "));
}

void blame(const LaunchInfo& launch, const Wait& wait, bool is_alone, report::Finding& finding) {
  const Mbarrier& mbarrier = *wait.mbarrier;
  const std::string name = mbarrier_name(*wait.object, wait.offset);
  if (mbarrier.pending_arrivals == 0) {
    const bool is_short = mbarrier.pending_bytes > 0;
    const std::string bytes = counted(std::abs(mbarrier.pending_bytes), "byte");
    finding.message = is_short ? fmt::format("{} waits for {} that no copy delivers", name, bytes)
                               : fmt::format("{} has been given {} more than it expects", name, bytes);
    finding.help = {
        "make the bytes of `expect_tx` equal to those of the copies that are issued for the phase; a tensor "
        "copy counts its whole box"};
    for (const Mbarrier::Supply& supply : mbarrier.supplies) {
      if ((supply.expected_bytes | supply.delivered_bytes) != 0 && finding.sites.size() < kMostMbarriers)
        finding.sites.push_back(
            launch.site(supply.where, fmt::format("{} {}", launch.who(supply.where), gifts_of(supply))));
    }
    return;
  }
  const std::string arrivals = counted(mbarrier.pending_arrivals, "arrival");
  finding.message = is_alone
                        ? fmt::format("{} waits for {} that no thread is left to make", name, arrivals)
                        : fmt::format("waits on mbarriers block each other: {} lacks {}", name, arrivals);
  if (mbarrier.pending_bytes < 0) {
    finding.help = {"its bytes have come, but no `mbarrier.arrive.expect_tx` has expected them"};
  } else if (!is_alone) {
    finding.help = {
        "any of these mbarriers may be the first to go short: look for an arrival that a waiting thread has "
        "passed by"};
  } else if (mbarrier.supplies.empty() && mbarrier.phase >= 2) {
    finding.help = {
        fmt::format("if the wait is meant for phase {}, that has ended and its parity has come round again: "
                    "keep the arrivals from "
                    "running ahead of it, and flip the parity with each use",
                    mbarrier.phase - 2)};
  }
  finding.help.push_back(fmt::format(
      "the count of {} on {} has to be the number of arrivals in each phase, and each has to be reached",
      mbarrier.count, launch.line_of(mbarrier.initialised_at.pc, wait.where.pc)));
}

}  // namespace

std::string awaited_phase(const Wait& wait) {
  return fmt::format("phase {} (parity {}) of {}", wait.mbarrier->phase, wait.mbarrier->phase % 2,
                     mbarrier_name(*wait.object, wait.offset));
}

void explain_mbarrier_waits(const LaunchInfo& launch, const machine::Stall& stall, report::Finding& finding) {
  const std::vector<Wait> waits = waits_to_show(launch, stall);
  blame(launch, waits[0], waits.size() == 1, finding);
  for (const Wait& wait : std::span(waits).first(std::min(waits.size(), kMostMbarriers)))
    finding.notes.push_back(account_of(launch, stall, wait, waits[0].where.pc));
  if (waits.size() > kMostMbarriers)
    finding.notes.push_back(
        fmt::format("{} waited on too", counted(waits.size() - kMostMbarriers, "more mbarrier")));
}

}  // namespace warpsan::check
