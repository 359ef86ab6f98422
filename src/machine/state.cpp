#include "machine/state.h"

#include <algorithm>
#include <cstring>

#include "source/names.h"
#include "support/simd.h"

namespace warpsan::machine {
namespace {

using lower::Special;

constexpr u32 kPatternsInSeriesBits = 34;

const std::vector<Object>& shared_objects_of(Device& device, const LaunchConfig& config) {
  const auto [entry, is_new] =
      device.shared_objects.try_emplace({config.program, config.dynamic_shared_bytes});
  if (!is_new) return entry->second;
  for (const lower::SharedVariable& variable : config.program->shared) {
    entry->second.push_back({.kind = Object::Kind::kShared,
                             .address = variable.offset,
                             .size = variable.is_dynamic ? config.dynamic_shared_bytes : variable.size,
                             .name = variable.is_reserved ? "reserved" : source::variable_name(variable.name),
                             .is_dynamic = variable.is_dynamic});
  }
  return entry->second;
}

u32 special_value(const Launch& launch, Special special, u32 lane) {
  const LaunchConfig& config = launch.config;
  const Clustering clustering = config.clustering();
  const auto axis_from = [&](Special first) { return static_cast<u32>(special) - static_cast<u32>(first); };
  switch (special) {
    case Special::kLaneId:
      return lane;
    case Special::kLanemaskEq:
      return lane_bit(lane);
    case Special::kLanemaskLt:
      return low_bits(lane);
    case Special::kLanemaskLe:
      return low_bits(lane + 1);
    case Special::kLanemaskGt:
      return ~low_bits(lane + 1);
    case Special::kLanemaskGe:
      return ~low_bits(lane);
    case Special::kNtidX:
    case Special::kNtidY:
    case Special::kNtidZ:
      return config.block.along(axis_from(Special::kNtidX));
    case Special::kNctaidX:
    case Special::kNctaidY:
    case Special::kNctaidZ:
      return config.grid.along(axis_from(Special::kNctaidX));
    case Special::kNclusteridX:
    case Special::kNclusteridY:
    case Special::kNclusteridZ:
      return clustering.counts().along(axis_from(Special::kNclusteridX));
    case Special::kClusterNctaidX:
    case Special::kClusterNctaidY:
    case Special::kClusterNctaidZ:
      return clustering.size.along(axis_from(Special::kClusterNctaidX));
    case Special::kClusterSize:
      return clustering.blocks();
    case Special::kIsExplicitCluster:
      return config.cluster ? 1 : 0;
    case Special::kSmCount:
      return launch.device.model.multiprocessors;
    case Special::kDynamicSharedSize:
      return config.dynamic_shared_bytes;
    case Special::kTotalSharedSize:
      return config.dynamic_shared_bytes + launch.program.static_shared_bytes;
    case Special::kGridId:
      return launch.device.launches;
    case Special::kGridWorkspaceHigh:
      return launch.grid_workspace >> 32;
    case Special::kGridWorkspaceLow:
      return launch.grid_workspace;
    default:
      return 0;  // the others are not constants
  }
}

}  // namespace

Launch::Launch(Device& owner, LaunchConfig request, Observer* watcher)
    : device(owner),
      config(std::move(request)),
      program(*config.program),
      observer(watcher),
      scheduler(owner.settings.seed, 0),
      is_lockstep(owner.settings.runs_in_lockstep(program.module->target)),
      thread_ids(divide_up<u64>(config.block.volume(), kWarpSize)),
      parameter_object{.kind = Object::Kind::kParameters, .size = program.parameter_bytes},
      shared_objects(shared_objects_of(owner, config)),
      access_caches(program.accesses.size()),
      patterns_made(owner.pattern_series++ << kPatternsInSeriesBits) {
  for (size_t index = 0; index < access_caches.size(); ++index)
    access_caches[index].access = &program.accesses[index];
  config.parameters.resize(program.parameter_bytes + kGatherSlack);
  parameters.emplace(parameter_object, 0, program.parameter_bytes, config.parameters.data());
  parameters->define_range(0, program.parameter_bytes);

  for (u32 thread = 0; thread < config.block.volume(); ++thread) {
    const Dim3 id = config.block.position_of(thread);
    std::array<Lanes, 3>& ids = thread_ids[thread / kWarpSize];
    ids[0][thread % kWarpSize] = id.x;
    ids[1][thread % kWarpSize] = id.y;
    ids[2][thread % kWarpSize] = id.z;
  }
  for (size_t index = 0; index < shared_objects.size(); ++index) {
    const Object& object = shared_objects[index];
    shared_index.resize(object.address / lower::kSharedGranule, std::max<size_t>(index, 1) - 1);
    shared_index.resize((object.address + object.size) / lower::kSharedGranule + 1, index);
  }
}

Launch::Launch(const Launch& original, Worker& owner) : Launch(original.device, original.config, nullptr) {
  worker = &owner;
  pending_clusters = original.pending_clusters;
  constants = original.constants;
  pooled_registers = original.pooled_registers;
}

u32 Launch::taint_source(const TaintSource& source) {
  const auto [entry, is_new] = known_taint_sources.try_emplace(source);
  if (is_new) entry->second = device.taint_sources.index_of(source);
  return entry->second;
}

void Launch::fill_constants() {
  for (const lower::Constant constant : program.constants) {
    Lanes& lanes = constants.emplace_back(broadcast(constant.value));
    if (constant.kind == lower::Constant::Kind::kParameter) {
      std::memcpy(lanes.data(), &config.parameters[constant.value], 4);
      lanes = broadcast(lanes[0]);
    } else if (constant.kind == lower::Constant::Kind::kSpecial) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        lanes[lane] = special_value(*this, static_cast<Special>(constant.value), lane);
      }
    }
  }
}

void Step::report_use(const LaneTaints& taints, LaneMask used, UndefinedUse::Kind kind) const {
  for (LaneMask rest = taints.lanes() & used; rest != 0;) {
    const Taint taint = taints[first_lane(rest)];
    const LaneMask same = rest & lanes_where([&](u32 lane) { return taints[lane].source == taint.source; });
    launch.observer->used_undefined(
        {where().with_lanes(same), kind, taint, launch.device.taint_sources[taint.source]});
    rest &= ~same;
  }
}

void Step::fail(Failure::Kind kind, std::string message) const {
  launch.failure = {kind, where(), std::move(message)};
}

}  // namespace warpsan::machine
