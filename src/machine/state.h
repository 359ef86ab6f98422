// The state of the device, of a launch, of a resident block and of a warp.
#pragma once

#include <list>
#include <mutex>

#include "machine/device.h"
#include "machine/events.h"
#include "machine/global_memory.h"
#include "machine/local_memory.h"
#include "machine/paths.h"
#include "machine/registers.h"
#include "machine/scheduler.h"
#include "machine/texture.h"
#include "machine/tmem/tensor_memory.h"
#include "support/clustering.h"
#include "support/settings.h"
#include "support/thread_pool.h"

namespace warpsan::machine {

class Grid;
class PendingClusters;
class Worker;
class Steering;

struct Device {
  explicit Device(const Settings& chosen)
      : settings(chosen), model(model_for(chosen)), thread_pool(chosen.jobs) {}

  bool is_interrupted() const {
    return interruption != nullptr && interruption->load(std::memory_order_relaxed);
  }

  Settings settings;
  DeviceModel model;
  ThreadPool thread_pool;
  GlobalMemory memory;
  u64 heap_bytes = 0;  // in use
  u64 heap_limit = kUsualHeapLimit;
  std::unordered_map<u64, Texture> textures;  // and surfaces, by handle
  TaintSources taint_sources;
  std::vector<Grid*> grids;  // that have started and not ended
  u64 occupied = 0;          // in parts of a multiprocessor
  u64 launches = 0;
  std::atomic<u64> pattern_series = 0;
  u64 warp_instructions = 0;
  u64 cycles = 0;  // of virtual time; one takes a nanosecond
  std::string output;
  const std::atomic<bool>* interruption = nullptr;
  std::mutex positions_mutex;
  std::vector<Where> positions;  // of the paths of an interrupted launch
  // A kernel's shared variables, for each size of dynamic shared memory that it has been launched with.
  std::map<std::pair<const lower::Program*, u32>, std::vector<Object>> shared_objects;
};

// How long a warp has been going round loops.
struct SpinBudget {
  u32 passes_left = 0;  // until it yields
  u32 polling = 0;      // rises with each pass through a loop that waits
  LaneMask polling_lanes = 0;
  u32 probing = 0;  // for this many more passes, every loop is probed
  u32 turns = 0;    // that it has used up
  u32 divergent_yields = 0;
};

// A load that has yet to be checked: see lower/held_loads.cpp.
struct HeldLoad {
  Pc pc = 0;
  LaneMask lanes = 0;
  Lanes keys;
  Lanes low;  // the halves of its addresses
  Lanes high;
};

struct Warp {
  u32 index = 0;
  Paths paths;
  std::vector<Lanes> values;
  RegisterTaints taints;
  LocalMemory local;
  std::vector<HeldLoad> held_loads;
  u64 cycles = 0;

  SpinBudget spin_budget;
  std::vector<Probe> probes;
  LaneMask released_lanes = 0;  // they have been delayed before their next operation, and may now execute it
  LaneMask idle = 0;            // the lanes of idle probes
  std::vector<Watch> watches;   // one for each parked path
  // What some lanes spun on without being stuck, while others of this warp stood by.
  std::optional<Watch> spun_on;

  LaneMask cluster_arrived = 0;  // at the cluster's barrier, in its present phase
  LaneMask cluster_passed = 0;   // in the phase before, which they have yet to wait for
  u32 product_groups = 0;        // that it has committed
};

struct BarrierState {
  u32 warps = 0;  // a bit for each that has arrived
  u32 arrivals = 0;
  u32 needed = 0;  // arrivals; 0 for every warp that has not exited
  u32 threads = 0;
  u32 votes = 0;
  Taint taint;
};

struct Cta;
// By rank. Its blocks have neighbouring slots, and start and end together.
using Cluster = std::vector<std::unique_ptr<Cta>>;

struct Cta {
  u32 block_slot = 0;
  u32 rank = 0;
  std::span<const std::unique_ptr<Cta>> cluster;
  u64 block = 0;
  std::vector<Warp> warps;
  std::array<u8, kMostWarps> order{};  // in which its warps take their turns
  u32 live_warps = 0;
  u64 turns = 0;
  u64 start_cycles = 0;
  std::vector<u8> shared_bytes;
  std::vector<Region> shared;
  std::array<BarrierState, kBarrierCount> barriers;
  u32 open_barriers = 0;              // a bit for each that has arrivals
  u32 deferred_warps = 0;             // and for each whose strong write waits for the end of a round
  std::map<u32, Mbarrier> mbarriers;  // by address
  bool has_seen_refusal = false;      // of a `try_cancel`
  bool has_cluster_arrivals = false;  // kept by rank 0
  std::unique_ptr<RegisterPool> register_pool;  // from its first `setmaxnreg` on
  std::unique_ptr<TensorMemory> tensor_memory;  // from its first use on, for the later blocks in its slot too

  // Counts the times that lanes ran without being known to idle in a loop.
  u64 progress_count = 0;
  bool is_parked = false;
  std::vector<Watch> idle_watches;  // while the whole block is parked
};

struct LaunchConfig {
  const lower::Program* program = nullptr;
  Dim3 grid;
  Dim3 block;
  u32 dynamic_shared_bytes = 0;
  bool cooperative = false;
  std::vector<u8> parameters;
  std::optional<Dim3> cluster;
  std::vector<u64> chosen_blocks;       // if only these are to run; then there are no clusters
  RegisterSource* registers = nullptr;  // null if they limit nothing

  u64 block_count() const { return chosen_blocks.empty() ? grid.volume() : chosen_blocks.size(); }
  Clustering clustering() const { return {grid, cluster.value_or(Dim3())}; }
};

struct Step;
using Handler = void(Step&, const lower::Op&);

// What a memory instruction did last time, and so is likely to do again.
struct AccessCache {
  const lower::Access* access = nullptr;
  Region* region = nullptr;  // in global memory
  u32 shared_region = 0;
  u32 table = 0;  // where an index of 0 would have led
  std::array<u32, kMostWarps> last_begins{};
  Pattern pattern;
};

// The latest load of a few scattered words, which may be indices.
struct IndexLoad {
  const u8* first = nullptr;
  const Pattern* pattern = nullptr;
};

// What the blocks of a launch share. While they run side by side, each worker has one of its own.
struct Launch {
  Launch(Device& owner, LaunchConfig request, Observer* watcher);
  Launch(const Launch& original, Worker& owner);

  Device& device;
  LaunchConfig config;
  const lower::Program& program;
  Observer* observer;
  Scheduler scheduler;
  Steering* steering = nullptr;  // null for the base schedule
  Worker* worker = nullptr;
  PendingClusters* pending_clusters = nullptr;  // null if none can be cancelled
  bool is_lockstep;
  u64 grid_workspace = 0;
  u32 pooled_registers = 0;  // that each thread starts with, if `setmaxnreg` has an effect
  std::vector<Lanes> constants;
  std::vector<std::array<Lanes, 3>> thread_ids;  // by warp
  Object parameter_object;
  std::optional<Region> parameters;
  const std::vector<Object>& shared_objects;
  std::vector<u16> shared_index;  // for each granule, the last object that starts at or before it
  std::vector<AccessCache> access_caches;
  IndexLoad index_load;

  std::map<TaintSource, u32> known_taint_sources;
  u64 patterns_made;  // the id of the latest

  u64 steps = 0;
  u64 skipped_cycles = 0;  // by which time has jumped for loops that wait on it
  u64 steps_since_exit = 0;
  u64 phases_ended = 0;  // of mbarriers and of clusters' barriers
  bool waits_on_time = false;
  Where last_yield;
  std::optional<Failure> failure;

  void fill_constants();
  u32 taint_source(const TaintSource& source);
};

// A path as it runs.
struct Step {
  Launch& launch;
  Cta& cta;
  Warp& warp;
  isa::Registers registers;
  LaneMask lanes = 0;
  Pc pc = 0;

  void follow(const Path& path) {
    pc = path.pc;
    lanes = path.lanes;
    registers.keep = warp.paths.live() & ~path.lanes;
  }

  Where where() const { return {cta.block_slot, warp.index, cta.block, pc, lanes}; }
  const Lanes& source(const lower::Op& op, u32 index) const {
    return registers.read(op.operands.sources[index]);
  }
  u64 wide_source(const lower::Op& op, u32 first, u32 lane) const {
    return u64{source(op, first + 1)[lane]} << 32 | source(op, first)[lane];
  }
  const LaneTaints& source_taints(const lower::Op& op, u32 index) const {
    return warp.taints[op.operands.sources[index]];
  }

  void write(lower::Slot slot, const Lanes& value, LaneMask written) {
    blend(warp.values[slot], value, written);
    if (warp.taints.any()) warp.taints.clear(slot, written);
  }

  // Tells the observer if a source is undefined in one of these lanes.
  void use(const lower::Op& op, u32 index, LaneMask used, UndefinedUse::Kind kind) const {
    if (warp.taints.any() && (source_taints(op, index).lanes() & used) != 0) {
      report_use(source_taints(op, index), used, kind);
    }
  }
  void report_use(const LaneTaints& taints, LaneMask used, UndefinedUse::Kind kind) const;
  void fail(Failure::Kind kind, std::string message) const;
};

// A step for no lanes yet.
inline Step step_in(Launch& launch, Cta& cta, Warp& warp) {
  return {launch,
          cta,
          warp,
          {.constants = launch.constants.data(),
           .values = warp.values.data(),
           .constant_count = static_cast<u32>(launch.constants.size())}};
}

}  // namespace warpsan::machine
