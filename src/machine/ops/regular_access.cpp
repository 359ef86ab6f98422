// The memory operations that nearly all are: on defined words of one region, from valid, defined addresses,
// with no probe watching. Anything else is handed to memory.cpp before it has had any effect.
#include "machine/ops/prefetch.h"
#include "machine/ops/shape.h"
#include "machine/ops/words.h"

namespace warpsan::machine {
namespace {

using lower::Code;
using lower::Space;

// Returns whether all the lanes are valid, and in one region.
struct Reshape {
  template <VectorTarget Target>
  static bool run(Step& step, const lower::Op& op, AccessEvent& event) {
    const lower::Access& access = *event.access;
    AccessCache& cache = step.launch.access_caches[op.detail];
    const LaneMask lanes = std::exchange(event.where.lanes, 0);
    Addresses addresses;
    addresses.compute(step, op, access.space);
    const u64 address = addresses.of(first_lane(lanes));
    const Space space = access.space == Space::kGeneric ? space_of(address) : access.space;
    if (space == Space::kLocal || space == Space::kParam) return false;
    event.region = region_for(step, op, space, address);
    if (event.region == nullptr || (access.kind != lower::Access::Kind::kLoad && !may_write(*event.region)))
      return false;
    if (space == Space::kShared) cache.shared_region = event.region - step.cta.shared.data();
    shape_access<Target>(event, addresses, lanes, cache.pattern, step.launch.patterns_made);
    return event.where.lanes == lanes && event.end <= event.region->size &&
           (event.region->object->pools == nullptr || is_allowed_by_pools(event));
  }
};

template <Code kCode, u32 kWords, bool kIsShared, VectorTarget Target>
class RegularAccess {
 public:
  RegularAccess(Step& step, const lower::Op& op)
      : step_(step), op_(op), cache_(step.launch.access_caches[op.detail]) {}

  bool execute() {
    if (!step_.warp.probes.empty() || (step_.warp.taints.any() && has_tainted_source(step_, op_)))
      return false;
    LaneMask lanes = step_.lanes;
    if (op_.operands.sources[lower::kGuard] != lower::kOneSlot)
      lanes &= V::nonzero(step_.source(op_, lower::kGuard));
    if (lanes == 0) return op_.result_count == 0;
    AccessEvent event;
    event.where = step_.where().with_lanes(lanes);
    event.access = cache_.access;
    event.access_index = op_.detail;
    if (!repeats(event) && !reshape(event)) return false;
    if (!kIsShared && event.region->size > kFitsInCache) prefetch_upcoming(event);
    if (!kIsShared) prepare_access<kCode>(step_, event);

    if constexpr (kCode == Code::kStore) {
      if (!event.pattern->is_distinct) return false;
      WordAccess<Target, kWords>::store(step_, op_, event);
    } else if constexpr (kCode != Code::kCheckLoad) {
      if (!reads_defined_words(event)) return false;
      if (kCode == Code::kLoad) give(WordAccess<Target, kWords>::load(event));
      if (kCode == Code::kAtomic) update(event);
    }
    if (kCode != Code::kLoad || !event.access->use.is_speculative) step_.launch.observer->accessed(event);
    return true;
  }

 private:
  using V = Simd<Target>;
  static constexpr u32 kBytes = 4 * kWords;

  // Whether the lanes have the pattern that they had last time, in the same region.
  bool repeats(AccessEvent& event) const {
    const Pattern& pattern = cache_.pattern;
    const LaneMask lanes = event.where.lanes;
    if (pattern.lanes != lanes) return false;
    const u32 leader = first_lane(lanes);
    const Lanes& low = step_.source(op_, lower::kAddressLow);
    const u32 lowest = low[leader] - pattern.steps[leader];
    LaneMask alike = V::follow(low, lowest, pattern.steps);
    u64 address = lowest + static_cast<u32>(op_.offset);
    Region* region = nullptr;
    if constexpr (kIsShared) {
      region = &step_.cta.shared[cache_.shared_region];
    } else {
      const Lanes& high = step_.source(op_, lower::kAddressHigh);
      alike &= V::equal(high, high[leader]);
      if (lowest > ~pattern.span) return false;
      address = (u64{high[leader]} << 32 | lowest) + op_.offset;
      region = cache_.region;
      if (cache_.access->space == Space::kGeneric && address >> 32 == lower::kSharedWindow) {
        region = shared_region_near(step_, address);
        address = static_cast<u32>(address);
      }
      if (region == nullptr || (lower::writes_memory(kCode) && !may_write(*region))) return false;
    }
    const u64 begin = address - region->address;
    if ((lanes & ~alike) != 0 || begin >= region->size || begin + pattern.span + kBytes > region->size ||
        (begin & (cache_.access->alignment - 1)) != 0) {
      return false;
    }
    event.region = region;
    event.pattern = &pattern;
    event.begin = begin;
    event.end = begin + pattern.span + kBytes;
    return true;
  }

  bool reshape(AccessEvent& event) const {
    using Signature = bool(Step&, const lower::Op&, AccessEvent&);
    return Vectorised<Reshape, Signature>::template call<Target>(step_, op_, event);
  }

  void prefetch_upcoming(const AccessEvent& event) const {
    if (event.pattern->is_contiguous) return prefetch_strided(cache_, event);
    prefetch_indexed(step_.launch, cache_, event);
  }

  void give(const std::array<Lanes, kWords>& values) const {
    for (u32 i = 0; i < kWords; ++i)
      step_.registers.template write<Target>(op_.operands.results[i], values[i]);
    for (u32 i = 0; i < kWords && step_.warp.taints.any(); ++i)
      step_.warp.taints.clear(op_.operands.results[i], step_.lanes);
  }

  void update(AccessEvent& event) const {
    std::array<Lanes, kWords> old;
    update_words(step_, op_, event, old[0]);
    if (op_.result_count != 0) give(old);
  }

  Step& step_;
  const lower::Op& op_;
  AccessCache& cache_;
};

template <Code kCode, u32 kWords, bool kIsShared>
struct Regular {
  template <VectorTarget Target>
  static void run(Step& step, const lower::Op& op) {
    if (!RegularAccess<kCode, kWords, kIsShared, Target>(step, op).execute())
      general_access_handler(kCode, Target)(step, op);
  }
};

template <Code kCode, u32 kWords>
Handler* regular_handler(const lower::Access& access, VectorTarget target) {
  return access.space == Space::kShared ? Vectorised<Regular<kCode, kWords, true>, Handler>::pick(target)
                                        : Vectorised<Regular<kCode, kWords, false>, Handler>::pick(target);
}

template <Code kCode>
Handler* regular_handler(const lower::Access& access, VectorTarget target) {
  if (access.bytes() == 4) return regular_handler<kCode, 1>(access, target);
  return access.bytes() == 8 ? regular_handler<kCode, 2>(access, target)
                             : regular_handler<kCode, 4>(access, target);
}

}  // namespace

Handler* access_handler(Code code, const lower::Access& access, const Settings& settings) {
  const VectorTarget target = settings.vector_target;
  const bool is_regular = access.element_bytes >= 4 && access.space != Space::kLocal &&
                          access.space != Space::kParam && access.bounds == lower::kNone;
  if (is_regular && code == Code::kLoad) return regular_handler<Code::kLoad>(access, target);
  if (is_regular && code == Code::kCheckLoad) return regular_handler<Code::kCheckLoad>(access, target);
  if (is_regular && code == Code::kStore) return regular_handler<Code::kStore>(access, target);
  // Other seeds shuffle the lanes of an atomic.
  if (is_regular && access.bytes() == 4 && settings.seed == 0)
    return regular_handler<Code::kAtomic, 1>(access, target);
  return general_access_handler(code, target);
}

}  // namespace warpsan::machine
