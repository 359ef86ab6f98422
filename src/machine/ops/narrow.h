// Loads and stores of defined bytes and half words, for all lanes at once.
#pragma once

#include <cstring>

#include "machine/ops/words.h"

namespace warpsan::machine {

template <VectorTarget Target, typename Element>
struct NarrowAccess {
  using Run = std::array<Element, kWarpSize>;

  // One of each lane's `elements`.
  static Lanes load(const u8* data, const Pattern& pattern, u32 elements) {
    Run run;
    if (pattern.is_contiguous && elements == 1) {
      std::memcpy(run.data(), data, sizeof run);
    } else {
      Simd<Target>::template gather_into<sizeof(Element)>(run.data(), data, pattern.steps);
    }
    Lanes values;
    for (u32 lane = 0; lane < kWarpSize; ++lane) values[lane] = run[lane];
    return values;
  }

  // Returns false, with nothing done, unless the words are all defined, or are all new and filled by this
  // store.
  static bool store(const Lanes& values, AccessEvent& event) {
    Region& region = *event.region;
    const Pattern& pattern = *event.pattern;
    const bool is_defined = region.is_all_defined() || lies_in_defined_range(event);
    const bool is_new = !is_defined && pattern.is_contiguous && event.begin % 4 == 0 &&
                        region.is_unwritten(event.begin, sizeof(Run) / 4);
    if (!pattern.is_distinct || !(is_defined || is_new)) return false;

    u8* const data = region.data + event.begin;
    const Lanes old = load(data, pattern, 1);
    Run run;
    for (u32 lane = 0; lane < kWarpSize; ++lane) run[lane] = values[lane];
    const LaneMask same = Simd<Target>::where([&](u32 lane) { return run[lane] == old[lane]; });
    event.overwritten.defined = is_new ? 0 : pattern.lanes;
    event.overwritten.pieces[0] = old;
    event.unchanged = same & event.overwritten.defined;
    if (pattern.is_contiguous) {
      std::memcpy(data, run.data(), sizeof run);
    } else {
      Simd<Target>::template scatter<sizeof(Element)>(data, pattern.steps, run.data(), pattern.lanes);
    }
    if (is_new) region.define_words(event.begin, sizeof(Run) / 4);
    return true;
  }
};

}  // namespace warpsan::machine
