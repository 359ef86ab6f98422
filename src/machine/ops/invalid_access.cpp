// Finding the region of an address, and saying why there is none.
#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

using lower::Space;
using Reason = InvalidAccess::Reason;

const Object* nearest_shared_object(Step& step, u32 address) {
  const Object* nearest = nullptr;
  u64 least = ~u64{0};
  const s64 at = static_cast<s32>(address);
  for (const Object& object : step.launch.shared_objects) {
    const auto begin = static_cast<s64>(object.address);
    // Most overruns go past an end, so a start has to be much closer to take the blame.
    const u64 distance =
        at < begin ? 4 * (begin - at) : std::max<s64>(at - begin - static_cast<s64>(object.size), 0);
    if (distance < least) nearest = &object;
    least = std::min(least, distance);
  }
  return nearest;
}

Reason reason_for(const InvalidAccess& event) {
  const Object* object = event.nearest;
  if (event.space == Space::kGlobal && space_of(event.address) != Space::kGlobal) return Reason::kWrongSpace;
  if (event.space == Space::kLocal && event.access->kind == lower::Access::Kind::kAtomic)
    return Reason::kWrongSpace;
  if (object != nullptr) {
    const u64 offset = event.address - object->address;
    if (object->is_freed && offset < object->size) return Reason::kFreed;
    if (offset >= object->size || offset + event.access->bytes() > object->size) return Reason::kOutOfBounds;
  } else if (event.space != Space::kLocal) {
    return Reason::kOutOfBounds;
  }
  if (event.address % event.access->alignment != 0) return Reason::kMisaligned;
  return object != nullptr ? Reason::kReadOnly : Reason::kOutOfBounds;
}

}  // namespace

Region* find_region(Step& step, Space space, u64 address) {
  if (space == Space::kShared) return shared_region_near(step, address);
  if (space == Space::kParam) return &*step.launch.parameters;
  return step.launch.device.memory.region_at(address);
}

void access_invalidly(Step& step, const lower::Op& op, Space space, u64 address, u32 lane, Loaded& loaded) {
  Launch& launch = step.launch;
  const u32 source = launch.taint_source({.kind = TaintSource::Kind::kInvalidLoad});
  for (u32 i = 0; i < op.result_count; ++i) {
    loaded.values[i][lane] = 0;
    loaded.taints[i].set(lane, {.bits = ~0U, .source = source});
  }

  InvalidAccess event{.where = step.where().with_lanes(lane_bit(lane)),
                      .access = &launch.program.accesses[op.detail],
                      .space = space == Space::kConst ? Space::kGlobal : space,
                      .address = address};
  // Hardware lets a lifted load overrun a shared variable, but faults on a global one, kept or not.
  if (event.access->is_speculative && (space == Space::kShared) == (op.code == lower::Code::kLoad)) return;
  // An address that came from an invalid load is that fault's doing.
  for (const u32 half : {lower::kAddressLow, lower::kAddressHigh}) {
    if (step.source_taints(op, half)[lane].source == source) return;
  }
  if (event.space != Space::kGlobal) event.address = static_cast<u32>(address);
  if (event.space == Space::kGlobal) event.nearest = launch.device.memory.object_near(address);
  if (space == Space::kShared) event.nearest = nearest_shared_object(step, address);
  if (space == Space::kParam) event.nearest = &launch.parameter_object;
  event.reason = reason_for(event);
  launch.observer->accessed_invalidly(event);
}

}  // namespace warpsan::machine
