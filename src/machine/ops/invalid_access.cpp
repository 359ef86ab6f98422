// Finding the region of an address, and saying why there is none.
#include "machine/ops/access.h"
#include "machine/pool_map.h"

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
    if (offset >= object->size || offset + event.bytes > object->size) return Reason::kOutOfBounds;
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

  const lower::Access& access = launch.program.accesses[op.detail];
  // Hardware lets a lifted load overrun a shared variable, but faults on a global one, kept or not.
  if (access.use.is_speculative && (space == Space::kShared) == (op.code == lower::Code::kLoad)) return;
  // An address that came from an invalid load is that fault's doing.
  for (const u32 half : {lower::kAddressLow, lower::kAddressHigh}) {
    if (step.source_taints(op, half)[lane].source == source) return;
  }
  report_invalid(
      step, {.where = step.where().with_lanes(lane_bit(lane)), .access = &access, .bytes = access.bytes()},
      space, address);
}

void report_invalid(Step& step, InvalidAccess event, Space space, u64 address) {
  Launch& launch = step.launch;
  event.space = space == Space::kConst ? Space::kGlobal : space;
  event.address = event.space == Space::kGlobal ? address : static_cast<u32>(address);
  const u64 peer =
      space == Space::kShared && launch.program.maps_to_peers ? event.address >> lower::kPeerShift : 0;
  const bool is_mapped = peer != 0 && peer <= lower::kLastPeer;
  if (is_mapped) event.address &= lower::kSharedOffsetMask;
  if (event.space == Space::kGlobal) event.nearest = launch.device.memory.object_near(address);
  if (space == Space::kShared) event.nearest = nearest_shared_object(step, event.address);
  if (space == Space::kParam) event.nearest = &launch.parameter_object;
  const PoolMap* pools =
      event.nearest != nullptr && !event.nearest->is_freed ? event.nearest->pools.get() : nullptr;
  const AddressRange range{address, address + event.bytes};
  const Object* piece = pools != nullptr ? pools->piece_near(range) : nullptr;
  if (piece != nullptr) event.nearest = piece;
  event.reason = reason_for(event);
  if (pools != nullptr && !pools->allows(range) && (piece == nullptr || event.reason == Reason::kReadOnly))
    event.reason = Reason::kUnassigned;
  if (is_mapped && event.access->route.stays_in_block) event.reason = Reason::kOtherBlock;
  if (is_mapped && peer > step.cta.cluster.size()) event.reason = Reason::kNoSuchBlock;
  launch.observer->accessed_invalidly(event);
}

}  // namespace warpsan::machine
