// Which bits of a value are undefined, and where they came from.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lower/program.h"
#include "support/lanes.h"

namespace warpsan::machine {

struct Object;

// The instruction that first brought undefined bits into a register.
struct TaintSource {
  enum class Kind : u8 { kRegister, kLoad, kShuffle, kInvalidLoad };

  Kind kind = Kind::kRegister;
  const lower::Program* program = nullptr;
  lower::Pc pc = 0;
  const Object* object = nullptr;  // what was loaded from; null for local memory

  auto operator<=>(const TaintSource&) const = default;
};

struct Taint {
  u32 bits = 0;
  u32 source : 31 = 0;   // an index into TaintSources; 0 for a register or memory that nothing has written
  u32 is_spent : 1 = 0;  // it has been computed with, or stored with no defined bit beside it
  u32 detail = 0;        // the offset that was loaded, or the lane that a shuffle read

  explicit operator bool() const { return bits != 0; }

  Taint with_bits(u32 undefined) const {
    Taint result = *this;
    result.bits = undefined;
    return result;
  }
};

// Both sets of bits. An unwritten register is the less telling source.
inline Taint merged(Taint first, Taint second) {
  const bool second_tells_more = !first || (first.source == 0 && second);
  return (second_tells_more ? second : first).with_bits(first.bits | second.bits);
}

// Any worker may use it.
class TaintSources {
 public:
  // While nobody is using either.
  void copy_from(const TaintSources& other) {
    sources_ = other.sources_;
    indices_ = other.indices_;
  }

  u32 index_of(const TaintSource& source) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = indices_.try_emplace(source, sources_.size());
    if (is_new) sources_.push_back(source);
    return entry->second;
  }
  TaintSource operator[](u32 index) const {
    const std::scoped_lock lock(mutex_);
    return sources_[index];
  }

 private:
  mutable std::mutex mutex_;
  std::vector<TaintSource> sources_{1};
  std::map<TaintSource, u32> indices_;
};

// The taints of one word in each lane. It takes no room for details until some lane has any.
class LaneTaints {
 public:
  LaneMask lanes() const { return lanes_; }
  LaneMask unwritten() const { return lanes_ & unwritten_; }

  Taint operator[](u32 lane) const {
    if (!has_lane(lanes_, lane)) return {};
    return has_lane(unwritten_, lane) ? Taint{.bits = ~u32{0}} : (*details_)[lane];
  }

  void clear(LaneMask lanes) { lanes_ &= ~lanes; }

  void set_unwritten(LaneMask lanes) {
    lanes_ |= lanes;
    unwritten_ |= lanes;
  }

  void set(u32 lane, Taint taint) {
    if (!taint) return clear(lane_bit(lane));
    if (details_ == nullptr) details_ = std::make_unique<std::array<Taint, kWarpSize>>();
    (*details_)[lane] = taint;
    lanes_ |= lane_bit(lane);
    unwritten_ &= ~lane_bit(lane);
  }

  void assign(const LaneTaints& other, LaneMask lanes) {
    clear(lanes);
    set_unwritten(other.unwritten() & lanes);
    for (const u32 lane : EachLane(other.lanes_ & ~other.unwritten_ & lanes)) set(lane, other[lane]);
  }

 private:
  LaneMask lanes_ = 0;
  LaneMask unwritten_ = 0;
  std::unique_ptr<std::array<Taint, kWarpSize>> details_;
};

// A warp's registers. While none is tainted, the interpreter does not look here at all.
class RegisterTaints {
 public:
  void reset(const lower::Program& program, LaneMask lanes) {
    slots_.resize(program.slot_count);
    for (LaneTaints& slot : std::span(slots_).first(any() ? slots_.size() : 0)) slot.clear(kAllLanes);
    for (const lower::Slot slot : program.unwritten_slots) slots_[slot].set_unwritten(lanes);
    tainted_slots_ = program.unwritten_slots.size();
  }

  bool any() const { return tainted_slots_ != 0; }
  const LaneTaints& operator[](lower::Slot slot) const { return slots_[slot]; }

  // The slots that an operation does not use are a constant's, and so never tainted.
  bool touch(const isa::Operands& operands) const {
    LaneMask lanes = 0;
#pragma GCC unroll 8
    for (const lower::Slot slot : operands.sources) lanes |= slots_[slot].lanes();
#pragma GCC unroll 4
    for (const lower::Slot slot : operands.results) lanes |= slots_[slot].lanes();
    return lanes != 0;
  }

  void clear(lower::Slot slot, LaneMask lanes) {
    if (slots_[slot].lanes() == 0) return;
    slots_[slot].clear(lanes);
    if (slots_[slot].lanes() == 0) --tainted_slots_;
  }

  void assign(lower::Slot slot, const LaneTaints& taints, LaneMask lanes) {
    if (slots_[slot].lanes() != 0) --tainted_slots_;
    slots_[slot].assign(taints, lanes);
    if (slots_[slot].lanes() != 0) ++tainted_slots_;
  }

 private:
  std::vector<LaneTaints> slots_;
  u32 tainted_slots_ = 0;
};

}  // namespace warpsan::machine
