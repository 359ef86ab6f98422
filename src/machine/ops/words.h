// Loads and stores of whole, defined words, for all lanes at once.
#pragma once

#include <cstring>

#include "machine/ops/access.h"
#include "support/simd.h"

namespace warpsan::machine {

// The lanes that touch only defined words.
template <VectorTarget Target>
LaneMask defined_lanes(const AccessEvent& event) {
  const Region& region = *event.region;
  if (region.is_all_defined()) return kAllLanes;
  constexpr u32 kLongestScan = 512;
  const u32 length = event.end - event.begin;
  if (length <= kLongestScan && region.is_range_defined(event.begin, length)) return kAllLanes;
  // The states of a lane's words are adjacent bytes.
  const u32 wanted = low_bits(8 * divide_up(event.access->bytes(), 4U));
  Lanes words;
  for (u32 lane = 0; lane < kWarpSize; ++lane) words[lane] = event.offsets[lane] / 4;
  const Lanes states = Simd<Target>::template gather<1>(region.states(), words);
  return Simd<Target>::where(
      [&](u32 lane) { return ((states[lane] ^ Region::kDefined * 0x0101'0101U) & wanted) == 0; });
}

template <VectorTarget Target, u32 kWords>
struct WordAccess {
  using V = Simd<Target>;
  using Values = std::span<Lanes, kWords>;

  static void load(const AccessEvent& event, Values values) {
    const u8* data = event.region->data;
    const bool is_contiguous = event.pattern->is_contiguous;
    if (!is_contiguous && event.end - event.begin <= V::kNearBytes) {
      for (size_t word = 0; word < kWords; ++word)
        values[word] = V::gather_near(data + 4 * word, event.offsets, event.begin);
      return;
    }
    std::array<u32, kWords * kWarpSize> run;
    if (is_contiguous) {
      std::memcpy(run.data(), data + event.begin, sizeof run);
    } else {
      V::template gather_into<4 * kWords>(run.data(), data, event.offsets);
    }
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      for (u32 word = 0; word < kWords; ++word) values[word][lane] = run[lane * kWords + word];
    }
  }

  // No two lanes have one address.
  static void store(const Step& step, const lower::Op& op, AccessEvent& event) {
    Region& region = *event.region;
    std::array<Lanes, kWords> values;
    for (u32 word = 0; word < kWords; ++word) values[word] = step.source(op, lower::kFirstValue + word);
    const bool is_fresh = region.is_untouched(event.begin, event.end);
    const LaneMask defined = is_fresh ? 0 : defined_lanes<Target>(event);
    event.unchanged.fill(defined & event.where.lanes);
    if (event.unchanged[0] != 0) {
      std::array<Lanes, kWords> old;
      load(event, old);
      for (u32 word = 0; word < kWords; ++word) {
        event.unchanged[word * 4 / event.access->element_bytes] &=
            V::where([&](u32 lane) { return old[word][lane] == values[word][lane]; });
      }
    }

    std::array<u32, kWords * kWarpSize> run;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      for (u32 word = 0; word < kWords; ++word) run[lane * kWords + word] = values[word][lane];
    }
    u8* const data = region.data;
    if (event.pattern->is_contiguous) {
      std::memcpy(data + event.begin, run.data(), sizeof run);
      if (defined != kAllLanes) region.define_words(event.begin, kWords * kWarpSize);
      return;
    }
    V::template scatter<4 * kWords>(data, event.offsets, run.data(), event.where.lanes);
    if ((event.where.lanes & ~defined) != 0) define(event, event.where.lanes & ~defined, is_fresh);
  }

  static void define(const AccessEvent& event, LaneMask lanes, bool is_fresh) {
    Region& region = *event.region;
    if (!is_fresh && (kWords > 1 || region.has_stored_taints())) {
      for (const u32 lane : EachLane(lanes)) region.define_words(event.offsets[lane], kWords);
      return;
    }
    Lanes words;
    for (u32 lane = 0; lane < kWarpSize; ++lane) words[lane] = event.offsets[lane] / 4;
    std::array<u8, kWords * kWarpSize> states;
    states.fill(Region::kDefined);
    V::template scatter<kWords>(region.states(), words, states.data(), lanes);
    region.count_defined(event.begin, event.end, kWords * lane_count(lanes));
  }
};

}  // namespace warpsan::machine
