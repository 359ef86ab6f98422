#include "machine/block.h"

#include <algorithm>
#include <numeric>

#include "machine/parking.h"
#include "machine/steering.h"
#include "support/held_signals.h"
#include "support/simd.h"

namespace warpsan::machine {
namespace {

using Outcome = Interpreter::Outcome;

// A block's slice ends after this many yields for each of its warps.
constexpr u32 kYieldsPerSlice = 16;
// And a cluster goes on for this many slices of its blocks, while phases keep ending.
constexpr u32 kRoundsPerSlice = 256;

std::unique_ptr<Cta> new_cta(const Launch& launch, u32 block_slot) {
  auto cta = std::make_unique<Cta>();
  cta->block_slot = block_slot;
  cta->warps = std::vector<Warp>(launch.thread_ids.size());
  for (u32 index = 0; index < cta->warps.size(); ++index) {
    cta->warps[index].index = index;
    cta->warps[index].values.resize(launch.program.slot_count);
  }
  std::iota(cta->order.begin(), cta->order.end(), 0);
  cta->shared_bytes.resize(launch.shared_index.size() * lower::kSharedGranule + kGatherSlack);
  for (const Object& object : launch.shared_objects) {
    Region& region =
        cta->shared.emplace_back(object, object.address, object.size, &cta->shared_bytes[object.address]);
    region.block_slot = block_slot;
    if (launch.config.clustering().blocks() > 1) region.open_to_cluster();
  }
  return cta;
}

void start_block(Launch& launch, Cta& cta, u64 block, u64 cycles) {
  cta.block = block;
  cta.live_warps = cta.warps.size();
  cta.turns = 0;
  cta.has_seen_refusal = false;
  cta.start_cycles = cycles;
  for (const u32 id : EachLane(std::exchange(cta.open_barriers, 0))) cta.barriers[id] = {};
  cta.mbarriers.clear();
  cta.register_pool.reset();
  if (cta.tensor_memory != nullptr) cta.tensor_memory->usage = {};
  std::ranges::fill(cta.shared_bytes, 0);
  for (Region& region : cta.shared) region.forget_contents();
  const u32 threads = launch.config.block.volume();
  for (Warp& warp : cta.warps) {
    const LaneMask lanes = low_bits(std::min(threads - warp.index * kWarpSize, kWarpSize));
    warp.paths.reset(lanes);
    warp.taints.reset(launch.program, lanes);
    for (const lower::Slot slot : launch.program.unwritten_slots) warp.values[slot] = {};
    warp.local.clear();
    warp.held_loads.clear();
    warp.cycles = cycles;
    warp.spin_budget = {.passes_left = kPassesPerTurn};
    warp.spun_on.reset();
    warp.cluster_arrived = warp.cluster_passed = 0;
    warp.product_groups = 0;
  }
  launch.observer->block_started(cta.block_slot, cta.block);
  if (launch.steering == nullptr) return;
  if (launch.scheduler.is_shuffled()) {
    std::ranges::sort(std::span(cta.order).first(cta.warps.size()), {},
                      [&](u32 warp) { return launch.scheduler.warp_priority(block, warp); });
  }
  launch.steering->delay_at_start(launch, cta);
}

Slice run_block(Launch& launch, Interpreter& interpreter, Cta& cta) {
  if (cta.is_parked && has_changed_watch(cta)) wake_block(cta);
  Slice slice;
  const u32 count = cta.warps.size();
  for (u32 yields = 0; yields < kYieldsPerSlice * count && cta.live_warps > 0;) {
    bool ran = false;
    u32 waits = 0;
    const u64 phases_before = launch.phases_ended;
    const u32 first = launch.scheduler.first_warp(cta.block, cta.turns++, count);
    for (u32 i = first; i < first + count && !cta.is_parked && !launch.failure; ++i) {
      const u32 index = cta.order[i < count ? i : i - count];
      if (has_lane(cta.deferred_warps, index)) continue;
      const Outcome outcome = interpreter.run(cta, cta.warps[index]);
      ran |= outcome != Outcome::kIdle;
      if (outcome == Outcome::kYielded || outcome == Outcome::kYieldedWaiting) ++yields;
      if (outcome == Outcome::kYieldedWaiting) ++waits;
    }
    slice.waited |= waits != 0;
    if (launch.phases_ended == phases_before) launch.steps_since_exit += waits * kStepsPerWait;
    if (!ran) break;
    slice.ran = true;
    // Lanes that keep parking and waking each other never yield.
    if (std::ranges::any_of(cta.warps, [](const Warp& warp) { return !warp.watches.empty(); })) ++yields;
  }
  return slice;
}

}  // namespace

Cluster new_cluster(const Launch& launch, u32 first_slot) {
  Cluster cluster(launch.config.clustering().blocks());
  for (u32 rank = 0; rank < cluster.size(); ++rank) {
    cluster[rank] = new_cta(launch, first_slot + rank);
    cluster[rank]->rank = rank;
    cluster[rank]->cluster = cluster;
  }
  return cluster;
}

void start_cluster(Launch& launch, Cluster& cluster, u64 number, u64 cycles) {
  const Clustering clustering = launch.config.clustering();
  for (const std::unique_ptr<Cta>& cta : cluster)
    start_block(launch, *cta, clustering.block_at(number, cta->rank), cycles);
}

Slice run_slice(Launch& launch, Interpreter& interpreter, Cluster& cluster) {
  Slice slice;
  const size_t first = launch.scheduler.first_rank(cluster[0]->block, cluster.size());
  for (u32 round = 0; round < kRoundsPerSlice && !launch.failure; ++round) {
    const u64 phases_before = launch.phases_ended;
    slice.waited = false;
    for (size_t i = first; i < first + cluster.size(); ++i) {
      const Slice own = run_block(launch, interpreter, *cluster[i % cluster.size()]);
      slice.ran |= own.ran;
      slice.waited |= own.waited;
    }
    if (launch.phases_ended == phases_before) break;
    slice.advanced = true;
  }
  HeldSignals::admit_if_overdue();
  if (launch.device.is_interrupted() && !launch.failure) {
    launch.failure = {.kind = Failure::Kind::kInterrupted};
    if (launch.worker != nullptr) note_positions(launch.device, cluster);
  }
  return slice;
}

void note_positions(Device& device, const Cluster& cluster) {
  const std::scoped_lock lock(device.positions_mutex);
  for (const std::unique_ptr<Cta>& cta : cluster) {
    for (const Warp& warp : cta->warps) {
      const auto note = [&](Pc pc, LaneMask lanes) {
        if (lanes != 0) device.positions.push_back({cta->block_slot, warp.index, cta->block, pc, lanes});
      };
      for (const Path& path : warp.paths.all) note(path.pc, path.lanes);
      for (const Join& join : warp.paths.joins()) note(join.pc, join.arrived);
    }
  }
}

bool has_ended(const Cluster& cluster) {
  return std::ranges::all_of(cluster, [](const std::unique_ptr<Cta>& cta) { return cta->live_warps == 0; });
}

u64 end_cycles(const Cta& cta) { return std::ranges::max_element(cta.warps, {}, &Warp::cycles)->cycles; }

}  // namespace warpsan::machine
