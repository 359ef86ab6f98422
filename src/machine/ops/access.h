// The parts of a memory operation. memory.cpp finds where each lane's address lies, and moves defined words;
// the files beside it do the rest.
#pragma once

#include "machine/ops/ops.h"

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

// region_access.cpp: a lane at a time, for any width and any definedness.
void load_by_lane(Step& step, const AccessEvent& event, Loaded& loaded);
void store_by_lane(Step& step, const lower::Op& op, AccessEvent& event);
void update_atomically(Step& step, const lower::Op& op, AccessEvent& event, LaneMask defined, Loaded& loaded);
void show_probes_before(Step& step, const AccessEvent& event);
void show_probes_after(Step& step, const AccessEvent& event);

// local_memory.cpp. Returns the lanes whose access was valid.
LaneMask access_local(Step& step, const lower::Op& op, const Lanes& addresses, LaneMask lanes,
                      Loaded& loaded);

// invalid_access.cpp: one lane's access that lies in no region. It loads an undefined value.
void access_invalidly(Step& step, const lower::Op& op, lower::Space space, u64 address, u32 lane,
                      Loaded& loaded);
Region* find_region(Step& step, lower::Space space, u64 address);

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
inline Region* shared_region_near(Step& step, u32 address) {
  const std::vector<u16>& index = step.launch.shared_index;
  if (index.empty()) return nullptr;
  return &step.cta.shared[index[std::min<size_t>(address / lower::kSharedGranule, index.size() - 1)]];
}

}  // namespace warpsan::machine
