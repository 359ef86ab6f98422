// Bounds inside an allocation or a variable: the pieces of a pool, the members of a struct, and the variables
// of a frame.
#include "machine/ops/access.h"
#include "machine/ops/shape.h"
#include "machine/pool_map.h"

namespace warpsan::machine {
namespace {

using lower::Space;

// The machine reports any other address as it does without debug information.
bool is_in_valid_memory(Step& step, Space space, u32 address, u32 bytes, u32 lane) {
  if (space == Space::kShared) {
    const Region* region = shared_region_near(step, address);
    return region != nullptr && address >= region->address &&
           u64{address} + bytes <= region->address + region->size;
  }
  LocalMemory& local = step.warp.local;
  const u64 last = (u64{address} + bytes - 1) / 4;
  return last < local.size() && has_lane(local[address / 4].valid & local[last].valid, lane);
}

bool is_within(const lower::Bounds& bounds, u32 address, u32 bytes) {
  s64 offset = s64{address} - bounds.begin;
  if (bounds.stride != 0) offset = (offset % bounds.stride + bounds.stride) % bounds.stride;
  return offset >= 0 && offset + bytes <= bounds.size;
}

}  // namespace

LaneMask lanes_allowed_by_pools(const AccessEvent& event, const Addresses& addresses, LaneMask lanes) {
  // A byte-wide atomic is a word-wide CAS loop, which leaves the bytes that overhang as they are.
  const u32 bytes = event.access->atomic.is_cas && event.access->bytes() == 4 ? 1 : event.access->bytes();
  LaneMask allowed = 0;
  for (const u32 lane : EachLane(lanes)) {
    if (event.region->object->pools->allows({addresses.of(lane), addresses.of(lane) + bytes}))
      allowed |= lane_bit(lane);
  }
  return allowed;
}

bool is_allowed_by_pools(const AccessEvent& event) {
  const Region& region = *event.region;
  return region.object->pools->allows({region.address + event.begin, region.address + event.end});
}

void check_member_bounds(Step& step, const lower::Op& op, const Addresses& addresses, LaneMask lanes) {
  const lower::Access& access = step.launch.program.accesses[op.detail];
  const lower::Bounds& bounds = step.launch.program.bounds[access.bounds];
  // As at the end of a variable, a load of shared memory counts only if its value is kept.
  const bool is_check = op.code == lower::Code::kCheckLoad || op.code == lower::Code::kHoldLoad;
  if (access.use.is_speculative && (bounds.space == Space::kShared) != is_check) return;
  for (const u32 lane : EachLane(lanes)) {
    const u32 address = addresses.low[lane];
    const Space space = access.space == Space::kGeneric ? space_of(addresses.of(lane)) : access.space;
    if (space != bounds.space || is_within(bounds, address, access.bytes()) ||
        !is_in_valid_memory(step, space, address, access.bytes(), lane)) {
      continue;
    }
    step.launch.observer->accessed_invalidly(
        {.where = step.where().with_lanes(lane_bit(lane)),
         .access = &access,
         .reason = InvalidAccess::Reason::kOutsideMember,
         .space = space,
         .address = address,
         .bytes = access.bytes(),
         .nearest = space == Space::kShared ? shared_region_near(step, address)->object : nullptr});
  }
}

}  // namespace warpsan::machine
