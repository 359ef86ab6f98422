#include "machine/block.h"

#include <algorithm>

#include "machine/parking.h"
#include "support/simd.h"

namespace warpsan::machine {
namespace {

using Outcome = Interpreter::Outcome;

// A block's slice ends after this many yields for each of its warps.
constexpr u32 kYieldsPerSlice = 16;

}  // namespace

std::unique_ptr<Cta> new_cta(const Launch& launch, u32 seat) {
  auto cta = std::make_unique<Cta>();
  cta->seat = seat;
  cta->warps = std::vector<Warp>(launch.thread_ids.size());
  for (u32 index = 0; index < cta->warps.size(); ++index) {
    cta->warps[index].index = index;
    cta->warps[index].values.resize(launch.program.slot_count);
  }
  cta->shared_bytes.resize(launch.shared_index.size() * lower::kSharedGranule + kGatherSlack);
  for (const Object& object : launch.shared_objects) {
    cta->shared.emplace_back(object, object.address, object.size, &cta->shared_bytes[object.address]);
  }
  return cta;
}

void start_block(Launch& launch, Cta& cta, u64 block, u64 cycles) {
  cta.block = block;
  cta.live_warps = cta.warps.size();
  cta.turns = 0;
  cta.start_cycles = cycles;
  for (const u32 id : EachLane(std::exchange(cta.open_barriers, 0))) cta.barriers[id] = {};
  std::ranges::fill(cta.shared_bytes, 0);
  for (Region& region : cta.shared) region.forget_contents();
  const u32 threads = launch.config.block.volume();
  for (Warp& warp : cta.warps) {
    const LaneMask lanes = low_bits(std::min(threads - warp.index * kWarpSize, kWarpSize));
    warp.paths.reset(lanes);
    warp.taints.reset(launch.program, lanes);
    for (const lower::Slot slot : launch.program.unwritten_slots) warp.values[slot] = {};
    warp.local.clear();
    warp.cycles = cycles;
    warp.patience = {.passes_left = kPassesPerTurn};
    warp.spun_on.reset();
  }
  launch.observer->block_started(cta.seat, cta.block);
}

Slice run_slice(Launch& launch, Interpreter& interpreter, Cta& cta) {
  if (cta.is_parked && has_changed_watch(cta)) wake_block(cta);
  Slice slice;
  const u32 count = cta.warps.size();
  for (u32 yields = 0; yields < kYieldsPerSlice * count && cta.live_warps > 0;) {
    bool ran = false;
    const u32 first = launch.device.scheduler.first_warp(cta.block, cta.turns++, count);
    for (u32 i = first; i < first + count && !cta.is_parked && !launch.failure; ++i) {
      const u32 index = i < count ? i : i - count;
      if (has_lane(cta.held_warps, index)) continue;
      const Outcome outcome = interpreter.run(cta, cta.warps[index]);
      ran |= outcome != Outcome::kIdle;
      if (outcome >= Outcome::kYielded) ++yields;
      if (outcome == Outcome::kYieldedWaiting) {
        slice.waited = true;
        launch.steps_since_exit += kStepsPerWait;
      }
    }
    if (!ran) break;
    slice.ran = true;
    // Lanes that keep parking and waking each other never yield.
    if (std::ranges::any_of(cta.warps, [](const Warp& warp) { return !warp.watches.empty(); })) ++yields;
  }
  return slice;
}

u64 end_cycles(const Cta& cta) { return std::ranges::max_element(cta.warps, {}, &Warp::cycles)->cycles; }

}  // namespace warpsan::machine
