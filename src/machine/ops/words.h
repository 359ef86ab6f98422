// Loads, stores and atomics of whole, defined words, for all lanes at once.
#pragma once

#include <cstring>

#include "machine/ops/access.h"
#include "support/simd.h"

namespace warpsan::machine {

// The lanes that touch only defined words.
LaneMask defined_lanes(const AccessEvent& event);

// Whether all that lies between the lanes is defined too, if that is quicker to tell than their footprint.
inline bool lies_in_defined_range(const AccessEvent& event) {
  constexpr u32 kLongestRange = 4096;
  const u32 bytes = event.end - event.begin;
  return !event.pattern->knows_footprint() && bytes <= kLongestRange &&
         event.region->is_range_defined(event.begin, bytes);
}

inline bool reads_defined_words(const AccessEvent& event) {
  const Region& region = *event.region;
  if (region.is_all_defined() || lies_in_defined_range(event)) return true;
  return event.access->element_bytes < 4 ? defined_lanes(event) == event.where.lanes
                                         : region.defined_words().contains_all(event.footprint());
}

template <VectorTarget Target, u32 kWords>
struct WordAccess {
  using V = Simd<Target>;
  using Values = std::array<Lanes, kWords>;
  using Run = std::array<u32, size_t{kWords} * kWarpSize>;

  static Values load(const AccessEvent& event) {
    const u8* data = event.region->data + event.begin;
    const Pattern& pattern = *event.pattern;
    Values values;
    if (pattern.span == 0) {
      for (size_t word = 0; word < kWords; ++word) values[word] = broadcast(word_at(data + 4 * word));
      return values;
    }
    if (!pattern.is_contiguous && pattern.span + 4 * kWords <= V::kNearBytes) {
      V::gather_near(values, data, pattern.steps);
      return values;
    }
    alignas(64) Run run;
    if (pattern.is_contiguous) {
      std::memcpy(run.data(), data, sizeof run);
    } else if (lane_count(pattern.lanes) <= kWarpSize / 4) {
      run = {};
      for (const size_t lane : EachLane(pattern.lanes))
        std::memcpy(&run[lane * kWords], data + pattern.steps[lane], size_t{4} * kWords);
    } else {
      V::template gather_into<4 * kWords>(run.data(), data, pattern.steps);
    }
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      for (u32 word = 0; word < kWords; ++word) values[word][lane] = run[lane * kWords + word];
    }
    return values;
  }

  // No two lanes have one address.
  static void store(const Step& step, const lower::Op& op, AccessEvent& event) {
    Region& region = *event.region;
    const Pattern& pattern = *event.pattern;
    Values values;
    for (u32 word = 0; word < kWords; ++word) values[word] = step.source(op, lower::kFirstValue + word);
    Overwritten& old = event.overwritten;
    old.defined = region.is_all_defined() ? pattern.lanes : define(event);
    event.unchanged = old.defined;
    if (std::has_single_bit(pattern.lanes)) return store_one(values, event);
    if ((old.defined | old.partly_defined) != 0) {
      const Values found = load(event);
      for (u32 word = 0; word < kWords; ++word) {
        old.pieces[word] = found[word];
        event.unchanged &= V::equal(found[word], values[word]);
      }
    }

    alignas(64) Run run;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      for (u32 word = 0; word < kWords; ++word) run[lane * kWords + word] = values[word][lane];
    }
    if (pattern.is_contiguous) {
      std::memcpy(region.data + event.begin, run.data(), sizeof run);
    } else {
      V::template scatter<4 * kWords>(region.data + event.begin, pattern.steps, run.data(), pattern.lanes);
    }
  }

 private:
  static u32 word_at(const u8* data) {
    u32 word = 0;
    std::memcpy(&word, data, sizeof word);
    return word;
  }

  static void store_one(const Values& values, AccessEvent& event) {
    const u32 lane = first_lane(event.where.lanes);
    for (u32 word = 0; word < kWords; ++word) {
      u8* const target = event.region->data + event.begin + size_t{4} * word;
      event.overwritten.pieces[word][lane] = word_at(target);
      if (word_at(target) != values[word][lane]) event.unchanged = 0;
      std::memcpy(target, &values[word][lane], sizeof(u32));
    }
  }

  static void note_partly_defined(AccessEvent& event, LaneMask lanes) {
    for (const u32 lane : EachLane(lanes)) {
      const u32 bytes = event.region->defined_bytes(event.offset(lane), 4 * kWords);
      event.overwritten.defined_bytes[lane] = bytes;
      if (bytes != 0) event.overwritten.partly_defined |= lane_bit(lane);
    }
  }

  // Returns the lanes whose words were defined already.
  static LaneMask define(AccessEvent& event) {
    Region& region = *event.region;
    const Footprint footprint = event.footprint();
    if (!region.defined_words().contains_any(footprint) && !region.has_stored_taints()) {
      if (region.may_have_partly_defined_words()) note_partly_defined(event, event.where.lanes);
      region.define_fresh_words(footprint, kWords * lane_count(event.where.lanes));
      return 0;
    }
    if (region.defined_words().contains_all(footprint)) return event.where.lanes;
    const LaneMask defined = defined_lanes(event);
    if (kWords > 1 || region.may_have_partly_defined_words())
      note_partly_defined(event, event.where.lanes & ~defined);
    for (const u32 lane : EachLane(event.where.lanes & ~defined))
      region.define_words(event.offset(lane), kWords);
    return defined;
  }
};

// An atomic on defined words, with defined operands.
inline void update_words(const Step& step, const lower::Op& op, AccessEvent& event, Lanes& old) {
  u8* const data = event.region->data + event.begin;
  const lower::Access& access = *event.access;
  const Lanes& steps = event.pattern->steps;
  const Lanes& operands = step.source(op, lower::kFirstValue);
  const LaneMask lanes = event.where.lanes;
  const auto for_each_word = [&](const auto& compute) {
    const auto update = [&](size_t lane) {
      auto* const word = reinterpret_cast<u32*>(data + steps[lane]);
      const u32 before = __atomic_load_n(word, __ATOMIC_RELAXED);
      __atomic_store_n(word, compute(before, lane), __ATOMIC_RELAXED);
      old[lane] = before;
    };
    if (lanes != kAllLanes) {
      for (const u32 lane : EachLane(lanes)) update(lane);
      return;
    }
#pragma GCC unroll 8
    for (u32 lane = 0; lane < kWarpSize; ++lane) update(lane);
  };
  if (access.atomic.is_integer_sum)
    return for_each_word([&](u32 before, size_t lane) { return before + operands[lane]; });
  if (!access.atomic.is_cas) {
    isa::AtomicUpdate* const update =
        event.region->is_shared() ? access.atomic.arithmetic.shared : access.atomic.arithmetic.global;
    return for_each_word(
        [&](u32 before, size_t lane) { return static_cast<u32>(update(before, operands[lane], 0)); });
  }
  // No branch waits for a word, so the lanes' cache misses overlap.
  const Lanes& swapped = step.source(op, op.source_count - 1);
  LaneMask failed = 0;
  for_each_word([&](u32 before, size_t lane) {
    const u32 differs = -static_cast<u32>(before != operands[lane]);
    failed |= differs & kLaneBits[lane];
    return swapped[lane] ^ ((swapped[lane] ^ before) & differs);
  });
  event.failed = failed;
  for (const u32 lane : EachLane(lanes & ~failed))
    event.changed_bytes[lane] = differing_bytes(old[lane], swapped[lane]);
}

}  // namespace warpsan::machine
