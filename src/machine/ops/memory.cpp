// Loads, stores and atomics. The lanes are grouped by the region that they touch: nearly always there is one
// group, and its shape (contiguous, one address, scattered) is worked out once for the copy and all checks.
#include <algorithm>
#include <cstring>

#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

using lower::Code;
using lower::Space;

struct Addresses {
  Lanes low;
  Lanes high;
  bool is_wide = false;

  u64 of(u32 lane) const { return (is_wide ? u64{high[lane]} << 32 : 0) | low[lane]; }
};

void add_offset(const Step& step, const lower::Op& op, Space space, Addresses& addresses) {
  const Lanes& low = step.source(op, lower::kAddressLow);
  const auto offset = static_cast<u32>(op.offset);
  for (u32 lane = 0; lane < kWarpSize; ++lane) addresses.low[lane] = low[lane] + offset;
  addresses.is_wide = space != Space::kShared && space != Space::kLocal;
  if (!addresses.is_wide) return;
  const Lanes& high = step.source(op, lower::kAddressHigh);
  const auto sign = static_cast<u32>(op.offset >> 31);
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    addresses.high[lane] = high[lane] + sign + (addresses.low[lane] < offset ? 1 : 0);
  }
}

Region* region_for(Step& step, const lower::Op& op, Space space, u64 address) {
  if (space == Space::kShared) return shared_region_near(step, address);
  Region*& recent = step.launch.recent_regions[op.detail];
  if (recent == nullptr || address - recent->address >= recent->size) recent = find_region(step, space, address);
  return recent;
}

// Fills in the event for those of `lanes` whose access to its region is valid.
void shape(AccessEvent& event, const Addresses& addresses, LaneMask lanes) {
  const Region& region = *event.region;
  const lower::Access& access = *event.access;
  const u32 bytes = access.bytes();
  // A byte-wide atomic is a word-wide CAS loop, which may overhang the end. That is reported apart.
  const u32 size = access.is_cas && bytes == 4 ? align_up(region.size, 4U) : region.size;
  event.where.lanes = 0;
  if (size < bytes) return;
  const u32 base = region.address;
  const u32 last = size - bytes;
  const u32 misalignment = access.alignment - 1;
  Lanes offsets;
  for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = addresses.low[lane] - base;
  const u32 leader = first_lane(lanes);
  const u32 first = offsets[leader];
  if (first > last || (first & misalignment) != 0) return;

  const bool may_be_contiguous = lanes == kAllLanes && (bytes & misalignment) == 0;
  u32 from_first = 0;
  u32 from_contiguous = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    from_first |= offsets[lane] ^ first;
    from_contiguous |= offsets[lane] ^ (first + lane * bytes);
  }
  if (addresses.is_wide) {
    const u32 high = addresses.high[leader];
    lanes &= lanes_where([&](u32 lane) { return addresses.high[lane] == high; });
  }
  event.begin = first;
  event.is_contiguous =
      may_be_contiguous && from_contiguous == 0 && lanes == kAllLanes && offsets[kWarpSize - 1] <= last;
  if (event.is_contiguous || from_first == 0) {
    event.offsets = offsets;
    event.end = offsets[kWarpSize - 1] + bytes;
    event.where.lanes = lanes;
    return;
  }

  lanes &= lanes_where([&](u32 lane) { return (offsets[lane] <= last) & ((offsets[lane] & misalignment) == 0); });
  if (lanes != kAllLanes) blend(offsets, broadcast(first), ~lanes);
  u32 lowest = first;
  u32 highest = first;
  for (const u32 offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  event.offsets = offsets;
  event.begin = lowest;
  event.end = highest + bytes;
  event.where.lanes = lanes;
}

u32 word_at(const u8* data) {
  u32 word = 0;
  std::memcpy(&word, data, 4);
  return word;
}

// Whether every word that the event touches is defined.
bool is_defined(const AccessEvent& event) {
  const Region& region = *event.region;
  if (region.is_all_defined()) return true;
  constexpr u32 kLongestScan = 2048;
  if (event.end - event.begin <= kLongestScan && region.is_range_defined(event.begin, event.end - event.begin)) {
    return true;
  }
  bool defined = true;
  for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
    for (const u32 offset : event.offsets) defined &= region.is_word_defined(offset + byte);
  }
  return defined;
}

void gather(const AccessEvent& event, u32 word, Lanes& values) {
  const u8* data = event.region->data + size_t{4} * word;
  const u32 bytes = event.access->bytes();
  if (event.is_contiguous && bytes == 4) {
    std::memcpy(values.data(), data + event.begin, sizeof values);
  } else if (event.end - event.begin == bytes) {
    values.fill(word_at(data + event.begin));
  } else {
    for (u32 lane = 0; lane < kWarpSize; ++lane) values[lane] = word_at(data + event.offsets[lane]);
  }
}

void load(Step& step, const lower::Op& op, const AccessEvent& event, bool is_first_group, Loaded& loaded) {
  if (!is_first_group || event.access->element_bytes < 4 || !is_defined(event)) {
    return load_by_lane(step, event, loaded);
  }
  for (u32 word = 0; word < op.result_count; ++word) gather(event, word, loaded.values[word]);
}

// Stores one word of each lane, and returns the lanes that changed nothing.
LaneMask scatter(const AccessEvent& event, u32 word, const Lanes& values) {
  Region& region = *event.region;
  u8* data = region.data + size_t{4} * word;
  if (event.is_contiguous && event.access->bytes() == 4) {
    Lanes old;
    std::memcpy(old.data(), data + event.begin, sizeof old);
    std::memcpy(data + event.begin, values.data(), sizeof values);
    LaneMask unchanged = lanes_where([&](u32 lane) { return old[lane] == values[lane]; });
    if (region.is_all_defined()) return unchanged;
    for (const u32 lane : EachLane(unchanged)) {
      if (!region.is_word_defined(event.offsets[lane])) unchanged &= ~lane_bit(lane);
    }
    region.define_range(event.begin, sizeof values);
    return unchanged;
  }
  LaneMask unchanged = 0;
  const bool was_defined = region.is_all_defined();
  for (const u32 lane : EachLane(event.where.lanes)) {
    const u32 offset = event.offsets[lane];
    bool is_same = word_at(data + offset) == values[lane];
    std::memcpy(data + offset, &values[lane], 4);
    if (!was_defined) {
      is_same &= region.is_word_defined(offset + 4 * word);
      region.define_word(offset + 4 * word);
    }
    unchanged |= static_cast<u32>(is_same) << lane;
  }
  return unchanged;
}

void store(Step& step, const lower::Op& op, AccessEvent& event) {
  LaneMask tainted = 0;
  for (u32 i = lower::kFirstValue; i < op.source_count && step.warp.taints.any(); ++i) {
    tainted |= step.source_taints(op, i).lanes() & event.where.lanes;
  }
  event.unchanged.fill(event.where.lanes);
  if (tainted != 0 || event.access->element_bytes < 4) return store_by_lane(step, op, event);
  const u32 words_per_element = event.access->element_bytes / 4;
  for (u32 word = 0; word + lower::kFirstValue < op.source_count; ++word) {
    event.unchanged[word >> (words_per_element - 1)] &= scatter(event, word, step.source(op, lower::kFirstValue + word));
  }
}

bool may_write(const Region& region) {
  return region.object->kind != Object::Kind::kConstant && region.object->kind != Object::Kind::kParameters;
}

template <Code kCode>
struct MemoryOperation {
  static constexpr bool kWrites = kCode == Code::kStore || kCode == Code::kAtomic;

  Step& step;
  const lower::Op& op;
  const lower::Access& access = step.launch.program.accesses[op.detail];
  // A speculative load counts at its kCheckLoad, for the lanes that keep its value.
  const bool counts = kCode != Code::kLoad || !access.is_speculative;
  Addresses addresses;
  Loaded loaded;

  MemoryOperation(Step& running, const lower::Op& operation) : step(running), op(operation) {}

  template <VectorTarget>
  static void run(Step& step, const lower::Op& op) {
    MemoryOperation(step, op).execute();
  }

  LaneMask enabled_lanes() const {
    LaneMask lanes = step.lanes;
    if (op.operands.sources[lower::kGuard] != lower::kOneSlot) {
      if (kCode != Code::kCheckLoad) step.use(op, lower::kGuard, lanes, UndefinedUse::Kind::kBranch);
      lanes &= nonzero_lanes(step.source(op, lower::kGuard));
    }
    if (step.warp.taints.any() && counts) {
      const LaneMask reported = step.source_taints(op, lower::kAddressLow).lanes();
      step.use(op, lower::kAddressLow, lanes, UndefinedUse::Kind::kAddress);
      step.use(op, lower::kAddressHigh, lanes & ~reported, UndefinedUse::Kind::kAddress);
    }
    return lanes;
  }

  void execute() {
    const LaneMask lanes = enabled_lanes();
    add_offset(step, op, access.space, addresses);
    LaneMask leading = kAllLanes;
    if (kCode == Code::kAtomic) leading = step.launch.device.scheduler.leading_lanes(step.cta.block, step.warp.cycles);
    for (LaneMask rest = lanes; rest != 0;) {
      rest &= ~access_group((rest & leading) != 0 ? rest & leading : rest, rest == lanes);
    }
    for (u32 i = 0; i < op.result_count; ++i) {
      const lower::Slot slot = op.operands.results[i];
      step.registers.write(slot, loaded.values[i]);
      if (step.warp.taints.any() || loaded.taints[i].lanes() != 0) {
        step.warp.taints.assign(slot, loaded.taints[i], step.lanes);
      }
    }
  }

  // Serves the first of `lanes` and the others that touch the same region, and returns them.
  LaneMask access_group(LaneMask lanes, bool is_first_group) {
    const u32 leader = first_lane(lanes);
    const u64 address = addresses.of(leader);
    const Space space = access.space == Space::kGeneric ? space_of(address) : access.space;
    if (space == Space::kLocal) {
      if (addresses.is_wide) lanes &= lanes_where([&](u32 lane) { return addresses.high[lane] == lower::kLocalWindow; });
      return access_local(step, op, addresses.low, lanes, loaded);
    }

    AccessEvent event;
    event.where = step.where().with_lanes(0);
    event.access = &access;
    event.access_index = op.detail;
    event.region = region_for(step, op, space, address);
    if (event.region != nullptr && (!kWrites || may_write(*event.region))) shape(event, addresses, lanes);
    if (event.where.lanes == 0) {
      access_invalidly(step, op, space, address, leader, loaded);
      return lane_bit(leader);
    }

    const bool is_probed = kCode != Code::kCheckLoad && !step.warp.probes.empty();
    if (is_probed) show_probes_before(step, event);
    if (kCode == Code::kLoad) load(step, op, event, is_first_group, loaded);
    if (kCode == Code::kStore) store(step, op, event);
    if (kCode == Code::kAtomic) update_atomically(step, op, event, loaded);
    if (is_probed && kWrites) show_probes_after(step, event);
    if (counts && space != Space::kParam) step.launch.observer.accessed(event);
    return event.where.lanes;
  }
};

}  // namespace

Handler* memory_handler(Code code, VectorTarget target) {
  switch (code) {
    case Code::kLoad: return Vectorised<MemoryOperation<Code::kLoad>, Handler>::pick(target);
    case Code::kCheckLoad: return Vectorised<MemoryOperation<Code::kCheckLoad>, Handler>::pick(target);
    case Code::kStore: return Vectorised<MemoryOperation<Code::kStore>, Handler>::pick(target);
    default: return Vectorised<MemoryOperation<Code::kAtomic>, Handler>::pick(target);
  }
}

}  // namespace warpsan::machine
