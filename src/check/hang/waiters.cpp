#include "check/hang/waiters.h"

#include <algorithm>
#include <set>

namespace warpsan::check {
namespace {

using machine::Wait;

using Group = fault::Hang::Group;

// The size of `groups` if there is none.
u32 group_of(const lower::Program& program, const std::vector<Group>& groups, const Wait& wait) {
  const auto found = std::ranges::find_if(groups, [&](const Group& group) {
    return group.example.kind == wait.kind && program.same_source(group.example.where.pc, wait.where.pc);
  });
  return found - groups.begin();
}

size_t position_in_report(const Group& group) {
  constexpr std::array kOrder{Wait::Kind::kRegisters, Wait::Kind::kColumns,   Wait::Kind::kSpin,
                              Wait::Kind::kPeer,      Wait::Kind::kBarrier,   Wait::Kind::kCollective,
                              Wait::Kind::kCluster,   Wait::Kind::kWarpgroup, Wait::Kind::kJoin,
                              Wait::Kind::kStarved};
  return std::ranges::find(kOrder, group.example.kind) - kOrder.begin();
}

}  // namespace

bool waits_for(const Wait& first, const Wait& second, const Locks& locks) {
  const bool in_one_block = first.where.block == second.where.block;
  switch (first.kind) {
    case Wait::Kind::kSpin: {
      const Where* const holder = locks.holder_for(first);
      if (holder == nullptr) return in_one_warp(first, second) && is_starved(second);
      return holder->block == second.where.block && holder->warp == second.where.warp &&
             (holder->lanes & second.where.lanes) != 0;
    }
    case Wait::Kind::kBarrier:
      return in_one_block && (second.kind != first.kind || second.barrier != first.barrier);
    case Wait::Kind::kCollective:
      return in_one_warp(first, second) && (first.missing & second.where.lanes) != 0;
    case Wait::Kind::kCluster:
    case Wait::Kind::kRegisters:
    case Wait::Kind::kColumns:
      return in_one_block && second.kind != first.kind;
    case Wait::Kind::kPeer:
      return false;  // which warp of the other block should come is not known
    case Wait::Kind::kWarpgroup:
      return in_one_block && second.kind != first.kind &&
             first.where.warp / lower::kWarpsInWarpgroup == second.where.warp / lower::kWarpsInWarpgroup;
    case Wait::Kind::kJoin:
    case Wait::Kind::kStarved:
      break;
  }
  return in_one_warp(first, second) && !is_starved(second);
}

std::vector<Group> group_waits(const lower::Program& program, const machine::Stall& stall) {
  // Each group shows its first wait, and a warp that starves its own lanes makes the best example.
  std::vector<Wait> waits = stall.waits;
  const auto starved = std::ranges::find_if(stall.waits, is_starved);
  if (starved != stall.waits.end())
    std::stable_partition(waits.begin(), waits.end(),
                          [&](const Wait& wait) { return in_one_warp(wait, *starved); });
  std::vector<Group> groups;
  for (const Wait& wait : waits) {
    const u32 group = group_of(program, groups, wait);
    if (group == groups.size()) groups.push_back({wait});
    groups[group].threads += lane_count(wait.where.lanes);
  }
  std::ranges::stable_sort(groups, {}, position_in_report);
  return groups;
}

std::vector<fault::Hang::Waiter> sample_waiters(const lower::Program& program, const machine::Stall& stall,
                                                const Locks& locks, const std::vector<Group>& groups) {
  constexpr size_t kMostWaiters = 64;
  std::vector<Wait> examples;
  std::set<u64> blocks;
  for (const auto& [example, threads] : groups) {
    examples.push_back(example);
    blocks.insert(example.where.block);
    if (const Where* holder = locks.holder_for(example)) blocks.insert(holder->block);
  }
  const auto place_of = [](const Wait& wait) {
    return std::tuple(wait.where.block, wait.where.warp, first_lane(wait.where.lanes));
  };
  std::vector<Wait> waits = examples;
  for (const Wait& wait : stall.waits) {
    if (waits.size() < kMostWaiters && blocks.contains(wait.where.block) &&
        std::ranges::count(examples, place_of(wait), place_of) == 0)
      waits.push_back(wait);
  }
  std::ranges::stable_sort(waits, {}, place_of);

  std::vector<fault::Hang::Waiter> waiters;
  for (const Wait& wait : waits) {
    waiters.push_back({wait, group_of(program, groups, wait)});
    for (u32 other = 0; other < waits.size(); ++other) {
      if (waits_for(wait, waits[other], locks)) waiters.back().waits_for.push_back(other);
    }
  }
  return waiters;
}

}  // namespace warpsan::check
