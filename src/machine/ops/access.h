// The parts of a memory operation. regular_access.cpp serves the common ones, and memory.cpp all the rest.
#pragma once

#include "machine/ops/ops.h"
#include "machine/parallel/worker.h"

namespace warpsan::machine {

// What a load or an atomic gives. It is written last, since a result may share a slot with the address.
struct Loaded {
  std::array<Lanes, isa::kMaxResultSlots> values;
  std::array<LaneTaints, isa::kMaxResultSlots> taints;
};

// How an access's bytes map to slots: one for each word, or for each narrower element.
struct Pieces {
  explicit Pieces(const lower::Access& access)
      : bytes(std::min<u32>(access.element_bytes, 4)),
        count(access.bytes() / bytes),
        sign_extends(access.sign_extends) {}

  u32 bytes;
  u32 count;
  bool sign_extends;

  // Widens a piece, or its undefined bits, to a slot.
  u32 extend(u32 piece) const {
    const u32 spare = 32 - 8 * bytes;
    return sign_extends ? static_cast<u32>(static_cast<s32>(piece << spare) >> spare)
                        : piece << spare >> spare;
  }
};

// Gives bits that were never written their source: this load.
Taint sourced(Step& step, Taint taint, const Object* object, u64 offset);
// The taint that a lane stores in one piece.
Taint stored_taint(const Step& step, const lower::Op& op, Pieces pieces, u32 piece, u32 lane);

Handler* general_access_handler(lower::Code code, VectorTarget target);

struct Addresses;
// A load whose addresses are in no register.
void load_from(Step& step, const lower::Op& op, const Addresses& addresses, LaneMask lanes, Loaded& loaded);
// The same for the check of a load.
void check_load_from(Step& step, const lower::Op& op, const Addresses& addresses);

// region_access.cpp: a lane at a time, for any width and any definedness.
void load_by_lane(Step& step, const AccessEvent& event, Loaded& loaded);
void store_by_lane(Step& step, const lower::Op& op, AccessEvent& event);
void update_atomically(Step& step, const lower::Op& op, AccessEvent& event, Loaded& loaded);
// A bit for each of the low four.
u8 differing_bytes(u64 a, u64 b);
void show_probes_before(Step& step, const AccessEvent& event);
void show_probes_after(Step& step, const AccessEvent& event);

// wide_atomics.cpp: `exch` and `cas` on 16 bytes.
void swap_wide(Step& step, const lower::Op& op, AccessEvent& event, Loaded& loaded);

// local_memory.cpp. Serves the first of `lanes` and the others with its address, and returns them.
LaneMask access_local(Step& step, const lower::Op& op, const Lanes& addresses, LaneMask lanes,
                      Loaded& loaded);

// invalid_access.cpp: one lane's access that lies in no region. It loads an undefined value.
void access_invalidly(Step& step, const lower::Op& op, lower::Space space, u64 address, u32 lane,
                      Loaded& loaded);
Region* find_region(Step& step, lower::Space space, u64 address);
// The event has its place, its access and its size.
void report_invalid(Step& step, InvalidAccess event, lower::Space space, u64 address);

// inner_bounds.cpp. The first two are for a region with pools.
LaneMask lanes_allowed_by_pools(const AccessEvent& event, const Addresses& addresses, LaneMask lanes);
bool is_allowed_by_pools(const AccessEvent& event);
// Reports the lanes that leave the bounds of their access, but not valid memory.
void check_member_bounds(Step& step, const lower::Op& op, const Addresses& addresses, LaneMask lanes);

inline lower::Space space_of(u64 generic_address) {
  switch (generic_address >> 32) {
    case lower::kSharedWindow:
      return lower::Space::kShared;
    case lower::kLocalWindow:
      return lower::Space::kLocal;
    case lower::kParamWindow:
      return lower::Space::kParam;
    default:
      return lower::Space::kGlobal;
  }
}

// The shared variable that the address is in, or the one before it. Null if the kernel has none.
inline Region* shared_region_near(const Launch& launch, Cta& cta, u32 address) {
  const std::vector<u16>& index = launch.shared_index;
  if (index.empty()) return nullptr;
  return &cta.shared[index[std::min<size_t>(address / lower::kSharedGranule, index.size() - 1)]];
}
inline Region* shared_region_near(Step& step, u32 address) {
  return shared_region_near(step.launch, step.cta, address);
}

// The other block that a shared address lies in, if the access may go there.
inline Cta* peer_at(const Step& step, const lower::Access& access, u32 address) {
  const u32 rank = (address >> lower::kPeerShift) - 1;
  const bool is_peer =
      step.launch.program.maps_to_peers && rank < step.cta.cluster.size() && !access.route.stays_in_block;
  return is_peer ? step.cta.cluster[rank].get() : nullptr;
}

inline Region* region_for(Step& step, const lower::Op& op, lower::Space space, u64 address) {
  if (space == lower::Space::kShared) return shared_region_near(step, address);
  if (space == lower::Space::kParam) return &*step.launch.parameters;
  Region*& recent = step.launch.access_caches[op.detail].region;
  if (recent == nullptr || address - recent->address >= recent->size)
    recent = find_region(step, space, address);
  // An access to a region that is cached is checked only against the region's own bounds.
  return recent != nullptr && recent->object->pools != nullptr ? std::exchange(recent, nullptr) : recent;
}

inline bool has_tainted_source(const Step& step, const lower::Op& op) {
  LaneMask tainted = 0;
  for (u32 i = 0; i < op.source_count; ++i) tainted |= step.source_taints(op, i).lanes();
  return (tainted & step.lanes) != 0;
}

// Before a valid access takes effect.
template <lower::Code kCode>
void prepare_access(const Step& step, const AccessEvent& event) {
  if (lower::writes_memory(kCode) && event.region->host_can_reach()) keep_earlier_values(event);
  Worker* const worker = step.launch.worker;
  if (worker == nullptr || event.region->is_shared()) return;
  if (lower::writes_memory(kCode)) worker->before_write(event);
  if (kCode == lower::Code::kLoad && event.access->is_strong()) worker->before_strong_load(event);
}

inline bool may_write(const Region& region) {
  return region.object->kind != Object::Kind::kConstant && region.object->kind != Object::Kind::kParameters &&
         !region.object->is_read_only;
}

}  // namespace warpsan::machine
