#include "check/waiters.h"

#include <fmt/format.h>

#include <set>

namespace warpsan::check {
namespace {

using machine::Wait;

std::string awaited_by(const LaunchInfo& launch, const Wait& wait) {
  switch (wait.kind) {
    case Wait::Kind::kSpin:
      if (wait.object == nullptr) return "its loop to end";
      return (wait.mbarrier != nullptr ? "the mbarrier " : "a change to ") +
             location_name(*wait.object, wait.offset, &launch);
    case Wait::Kind::kBarrier:
      return fmt::format("barrier {}", wait.barrier);
    case Wait::Kind::kCollective:
      return lanes_name(wait.missing);
    case Wait::Kind::kCluster:
      return "the cluster's barrier";
    case Wait::Kind::kWarpgroup:
      return "the rest of its warpgroup";
    case Wait::Kind::kJoin:
      return "the other lanes of its warp";
    case Wait::Kind::kStarved:
      break;
  }
  return "a turn to run";
}

}  // namespace

bool waits_for(const Wait& first, const Wait& second, const Locks& locks) {
  const bool in_one_block = first.where.block == second.where.block;
  const bool in_one_warp = in_one_block && first.where.warp == second.where.warp;
  switch (first.kind) {
    case Wait::Kind::kSpin: {
      const Where* const holder = locks.holder_for(first);
      if (holder == nullptr) return in_one_warp && second.kind >= Wait::Kind::kJoin;
      return holder->block == second.where.block && holder->warp == second.where.warp &&
             (holder->lanes & second.where.lanes) != 0;
    }
    case Wait::Kind::kBarrier:
      return in_one_block && (second.kind != first.kind || second.barrier != first.barrier);
    case Wait::Kind::kCollective:
      return in_one_warp && (first.missing & second.where.lanes) != 0;
    case Wait::Kind::kCluster:
      return in_one_block && second.kind != first.kind;
    case Wait::Kind::kWarpgroup:
      return in_one_block && second.kind != first.kind &&
             first.where.warp / lower::kWarpsInWarpgroup == second.where.warp / lower::kWarpsInWarpgroup;
    case Wait::Kind::kJoin:
    case Wait::Kind::kStarved:
      break;
  }
  return in_one_warp && second.kind < Wait::Kind::kJoin;
}

std::vector<report::Waiter> describe_waiters(const LaunchInfo& launch, const machine::Stall& stall,
                                             const Locks& locks, const std::vector<Wait>& examples,
                                             const std::function<u32(const Wait&)>& site_of) {
  constexpr size_t kMostWaiters = 64;
  std::vector<Wait> waits = examples;
  std::set<u64> blocks;
  for (const Wait& example : examples) {
    blocks.insert(example.where.block);
    if (const Where* holder = locks.holder_for(example)) blocks.insert(holder->block);
  }
  const auto place_of = [](const Wait& wait) {
    return std::tuple(wait.where.block, wait.where.warp, first_lane(wait.where.lanes));
  };
  for (const Wait& wait : stall.waits) {
    if (waits.size() < kMostWaiters && blocks.contains(wait.where.block) &&
        std::ranges::count(examples, place_of(wait), place_of) == 0)
      waits.push_back(wait);
  }
  std::ranges::stable_sort(waits, {}, place_of);

  std::vector<report::Waiter> waiters;
  for (const Wait& wait : waits) {
    report::Waiter& waiter =
        waiters.emplace_back(report::Waiter{launch.grid.position_of(wait.where.block), wait.where.warp,
                                            wait.where.lanes, site_of(wait), awaited_by(launch, wait)});
    for (u32 other = 0; other < waits.size(); ++other) {
      if (waits_for(wait, waits[other], locks)) waiter.waits_for.push_back(other);
    }
  }
  return waiters;
}

}  // namespace warpsan::check
