// Loads, stores and atomics in general. The lanes are served in groups, by the region that they touch.
#include "machine/ops/local_words.h"
#include "machine/ops/narrow.h"
#include "machine/ops/words.h"

namespace warpsan::machine {
namespace {

using lower::Code;
using lower::Space;

template <Code kCode, VectorTarget Target>
class MemoryOperation {
 public:
  MemoryOperation(Step& step, const lower::Op& op)
      : step_(step),
        op_(op),
        access_(step.launch.program.accesses[op.detail]),
        counts_(kCode != Code::kLoad || !access_.use.is_speculative) {}

  void execute() {
    const LaneMask lanes = enabled_lanes();
    addresses_.compute(step_, op_, access_.space);
    if (access_.bounds != lower::kNone) check_member_bounds(step_, op_, addresses_, lanes);
    if constexpr (kCode == Code::kLoad || kCode == Code::kStore) {
      if (LocalWords<kCode == Code::kLoad, Target>(step_, op_, addresses_, lanes).execute()) return;
    }
    LaneMask leading = kAllLanes;
    if (kCode == Code::kAtomic)
      leading = step_.launch.scheduler.leading_lanes(step_.cta.block, step_.warp.cycles, lanes);
    for (LaneMask rest = lanes; rest != 0;) {
      rest &= ~serve_group((rest & leading) != 0 ? rest & leading : rest, rest == lanes);
    }
    for (u32 i = 0; i < op_.result_count; ++i) {
      const lower::Slot slot = op_.operands.results[i];
      step_.registers.template write<Target>(slot, loaded_.values[i]);
      if (loaded_.taints[i].lanes() != 0) {
        step_.warp.taints.assign(slot, loaded_.taints[i], step_.lanes);
      } else if (step_.warp.taints.any()) {
        step_.warp.taints.clear(slot, step_.lanes);
      }
    }
  }

  void load_from(const Addresses& addresses, LaneMask lanes, Loaded& loaded) {
    addresses_ = addresses;
    if (access_.bounds != lower::kNone) check_member_bounds(step_, op_, addresses_, lanes);
    for (LaneMask rest = lanes; rest != 0;) rest &= ~serve_group(rest, rest == lanes);
    loaded = std::move(loaded_);
  }

 private:
  using V = Simd<Target>;
  static constexpr bool kWrites = kCode == Code::kStore || kCode == Code::kAtomic;

  LaneMask enabled_lanes() const {
    LaneMask lanes = step_.lanes;
    if (op_.operands.sources[lower::kGuard] != lower::kOneSlot) {
      if (kCode != Code::kCheckLoad) step_.use(op_, lower::kGuard, lanes, UndefinedUse::Kind::kBranch);
      lanes &= V::nonzero(step_.source(op_, lower::kGuard));
    }
    if (step_.warp.taints.any() && counts_) {
      const LaneMask reported = step_.source_taints(op_, lower::kAddressLow).lanes();
      step_.use(op_, lower::kAddressLow, lanes, UndefinedUse::Kind::kAddress);
      step_.use(op_, lower::kAddressHigh, lanes & ~reported, UndefinedUse::Kind::kAddress);
    }
    return lanes;
  }

  void load(const AccessEvent& event, bool is_first_group) {
    if (!is_first_group || access_.element_bytes >= 4 || !reads_defined_words(event)) {
      return load_by_lane(step_, event, loaded_);
    }

    const Pieces pieces(access_);
    const u8* const data = event.region->data + event.begin;
    for (u32 piece = 0; piece < pieces.count; ++piece) {
      const Lanes values =
          pieces.bytes == 1
              ? NarrowAccess<Target, u8>::load(data + piece, *event.pattern, pieces.count)
              : NarrowAccess<Target, u16>::load(data + size_t{2} * piece, *event.pattern, pieces.count);
      for (u32 lane = 0; lane < kWarpSize; ++lane) loaded_.values[piece][lane] = pieces.extend(values[lane]);
    }
  }

  void store(AccessEvent& event) const {
    if (access_.bytes() < 4 && access_.elements == 1 &&
        !(step_.warp.taints.any() && has_tainted_source(step_, op_))) {
      const Lanes& values = step_.source(op_, lower::kFirstValue);
      if (access_.bytes() == 1 ? NarrowAccess<Target, u8>::store(values, event)
                               : NarrowAccess<Target, u16>::store(values, event))
        return;
    }
    store_by_lane(step_, op_, event);
  }

  // Global memory's taints are in a table that only one thread may use.
  void expect_defined_values(const AccessEvent& event) const {
    for (u32 i = lower::kFirstValue; i < op_.source_count; ++i) {
      if ((step_.source_taints(op_, i).lanes() & event.where.lanes) != 0) throw NeedsSerialRun();
    }
  }

  // Serves the first of `lanes` and the others that touch the same region, and returns them.
  LaneMask serve_group(LaneMask lanes, bool is_first_group) {
    const u32 leader = first_lane(lanes);
    const u64 address = addresses_.of(leader);
    const Space space = access_.space == Space::kGeneric ? space_of(address) : access_.space;
    if (space == Space::kLocal) {
      if (addresses_.is_wide)
        lanes &= V::where([&](u32 lane) { return addresses_.high[lane] == lower::kLocalWindow; });
      return access_local(step_, op_, addresses_.low, lanes, loaded_);
    }

    AccessEvent event;
    event.where = step_.where().with_lanes(0);
    event.access = &access_;
    event.access_index = op_.detail;
    event.region = region_for(step_, op_, space, address);
    u32 window = 0;
    if (Cta* const peer = space == Space::kShared ? peer_at(step_, access_, address) : nullptr) {
      window = address & ~lower::kSharedOffsetMask;
      event.region = shared_region_near(step_.launch, *peer, address - window);
    }
    if (event.region != nullptr && event.region->object->pools != nullptr)
      lanes = lanes_allowed_by_pools(event, addresses_, lanes);
    if (event.region != nullptr && has_lane(lanes, leader) && (!kWrites || may_write(*event.region))) {
      shape_access<Target>(event, addresses_, lanes, step_.launch.access_caches[op_.detail].pattern,
                           step_.launch.patterns_made, window);
    }
    if (event.where.lanes == 0) {
      access_invalidly(step_, op_, space, address, leader, loaded_);
      return lane_bit(leader);
    }

    if (kWrites && step_.launch.worker != nullptr && !event.region->is_shared()) expect_defined_values(event);
    if (space != Space::kParam) prepare_access<kCode>(step_, event);
    const bool is_probed = kCode != Code::kCheckLoad && !step_.warp.probes.empty();
    if (is_probed) show_probes_before(step_, event);
    if (kCode == Code::kLoad) load(event, is_first_group);
    if (kCode == Code::kStore) store(event);
    if (kCode == Code::kAtomic) update_atomically(step_, op_, event, loaded_);
    if (is_probed && kWrites) show_probes_after(step_, event);
    if (counts_ && space != Space::kParam) step_.launch.observer->accessed(event);
    return event.where.lanes;
  }

  Addresses addresses_;
  Loaded loaded_;
  Step& step_;
  const lower::Op& op_;
  const lower::Access& access_;
  bool counts_;  // a speculative load does only at its kCheckLoad, for the lanes that keep its value
};

template <Code kCode>
struct Execute {
  template <VectorTarget Target>
  static void run(Step& step, const lower::Op& op) {
    MemoryOperation<kCode, Target>(step, op).execute();
  }
};

}  // namespace

void load_from(Step& step, const lower::Op& op, const Addresses& addresses, LaneMask lanes, Loaded& loaded) {
  MemoryOperation<Code::kLoad, VectorTarget::kPortable>(step, op).load_from(addresses, lanes, loaded);
}

void check_load_from(Step& step, const lower::Op& op, const Addresses& addresses) {
  Loaded nothing;
  MemoryOperation<Code::kCheckLoad, VectorTarget::kPortable>(step, op).load_from(addresses, step.lanes,
                                                                                 nothing);
}

Handler* general_access_handler(Code code, VectorTarget target) {
  switch (code) {
    case Code::kLoad:
      return Vectorised<Execute<Code::kLoad>, Handler>::pick(target);
    case Code::kCheckLoad:
      return Vectorised<Execute<Code::kCheckLoad>, Handler>::pick(target);
    case Code::kStore:
      return Vectorised<Execute<Code::kStore>, Handler>::pick(target);
    default:
      return Vectorised<Execute<Code::kAtomic>, Handler>::pick(target);
  }
}

}  // namespace warpsan::machine
