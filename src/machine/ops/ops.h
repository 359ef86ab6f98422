// What each kind of operation does to the running path.
#pragma once

#include "lower/op_kinds.h"
#include "machine/state.h"

namespace warpsan::machine {

// Thrown where a launch does something whose effect would depend on the other workers, or cannot be undone.
struct NeedsSerialRun {};

inline void expect_serial_run(const Step& step) {
  if (step.launch.worker != nullptr) throw NeedsSerialRun();
}

// spread.cpp: a computation while some register is tainted.
void compute_carefully(Step& step, const lower::Op& op);
// The undefined bits of a result, given those of the operands merged.
u64 spread_bits(isa::Spread spread, u64 undefined);

// regular_access.cpp: kLoad, kCheckLoad, kStore and kAtomic.
Handler* access_handler(lower::Code code, const lower::Access& access, const Settings& settings);

// held_loads.cpp
void hold_load(Step& step, const lower::Op& op);
void keep_loads(Step& step, const lower::Op& op);

// local_memory.cpp
void enter_frame(Step& step, const lower::Op& op);

// heap.cpp
void allocate_on_heap(Step& step, const lower::Op& op);
void free_on_heap(Step& step, const lower::Op& op);

// textures.cpp
void fetch_texture(Step& step, const lower::Op& op);
void address_surface(Step& step, const lower::Op& op);
void query_texture(Step& step, const lower::Op& op);

// collectives.cpp. Returns whether all the lanes can go on; otherwise the path waits.
using CollectiveHandler = bool(Step&, const lower::Op&);
CollectiveHandler* collective_handler(VectorTarget target);
// Completes the collectives whose lanes are all there now.
void resolve_collectives(Step& step);

// barriers.cpp
void reach_barrier(Step& step, const lower::Op& op);
// Completes the arrivals and phases that were waiting for lanes that have just exited.
void resolve_barriers(Step& step);

// printf.cpp
void print(Step& step, const lower::Op& op);
void fail_assertion(Step& step, const lower::Op& op);

// loops.cpp
enum class LoopOutcome : u8 {
  kGoOn,
  kParked,
  kYielded,
  kYieldedWaiting,
  kGaveWay,  // after a barrier, to warps of higher priority
};
inline constexpr u32 kPassesPerTurn = 4096;
LoopOutcome pass_loop_head(Step& step, const lower::Loop& loop);
// The running lanes are to give way at the next pass through a loop that waits.
void exhaust_spin_budget(Warp& warp);
// The running lanes have met other lanes at a barrier or a collective.
void note_cooperation(Warp& warp, LaneMask lanes);
// Forgets the probes of loops that the running lanes have left.
void drop_departed_probes(Step& step);
void drop_probes(Cta& cta, Warp& warp, LaneMask lanes);

}  // namespace warpsan::machine
