// The usual accesses to local memory: whole, defined words, at valid addresses, with no probe watching.
#pragma once

#include "machine/ops/access.h"
#include "machine/ops/shape.h"

namespace warpsan::machine {

template <bool kLoads, VectorTarget Target>
class LocalWords {
 public:
  LocalWords(Step& step, const lower::Op& op, const Addresses& addresses, LaneMask lanes)
      : step_(step),
        op_(op),
        access_(*step.launch.access_caches[op.detail].access),
        addresses_(addresses),
        local_(step.warp.local),
        lanes_(lanes) {}

  // Returns false, with nothing done, for any other access.
  bool execute() {
    if (lanes_ == 0 || !is_local() || access_.element_bytes < 4 || !step_.warp.probes.empty()) return false;
    if (step_.warp.taints.any() && has_tainted_source(step_, op_)) return false;
    const u32 first = addresses_.low[first_lane(lanes_)];
    const bool is_uniform = (lanes_ & ~V::equal(addresses_.low, first)) == 0;
    if (is_uniform && !allows(first, lanes_)) return false;
    for (const u32 lane : EachLane(is_uniform ? 0 : lanes_)) {
      if (!allows(addresses_.low[lane], lane_bit(lane))) return false;
    }
    for (u32 word = 0; word < access_.bytes() / 4; ++word)
      is_uniform ? move_together(local_[first / 4 + word], word) : move_apart(word);
    return true;
  }

 private:
  using V = Simd<Target>;

  bool is_local() const {
    if (access_.space != lower::Space::kGeneric) return access_.space == lower::Space::kLocal;
    return (lanes_ & ~V::equal(addresses_.high, lower::kLocalWindow)) == 0;
  }

  bool allows(u32 address, LaneMask lanes) const {
    const u32 end = address / 4 + access_.bytes() / 4;
    if (end > local_.size() || (address & (access_.alignment - 1)) != 0) return false;
    for (u32 word = address / 4; word < end; ++word) {
      const LaneMask undefined = kLoads ? local_[word].taints.lanes() : 0;
      if ((lanes & (undefined | ~local_[word].valid)) != 0) return false;
    }
    return true;
  }

  void give(u32 word, const Lanes& values) const {
    step_.registers.template write<Target>(op_.operands.results[word], values);
    if (step_.warp.taints.any()) step_.warp.taints.clear(op_.operands.results[word], step_.lanes);
  }

  void move_together(LocalWord& memory, u32 word) const {
    if (kLoads) return give(word, memory.values);
    const Lanes stored = step_.source(op_, lower::kFirstValue + word);
    blend(memory.values, stored, lanes_);
    memory.taints.clear(lanes_);
  }

  void move_apart(u32 word) const {
    Lanes values = kLoads ? Lanes{} : step_.source(op_, lower::kFirstValue + word);
    for (const u32 lane : EachLane(lanes_)) {
      LocalWord& memory = local_[addresses_.low[lane] / 4 + word];
      if (kLoads) {
        values[lane] = memory.values[lane];
      } else {
        memory.values[lane] = values[lane];
        memory.taints.clear(lane_bit(lane));
      }
    }
    if (kLoads) give(word, values);
  }

  Step& step_;
  const lower::Op& op_;
  const lower::Access& access_;
  const Addresses& addresses_;
  LocalMemory& local_;
  LaneMask lanes_;
};

}  // namespace warpsan::machine
