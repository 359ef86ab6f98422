// Shows that no word is stored twice, in regions that a launch does nothing else with.
//
// That takes one bit for each word. A hand gathers its bits for a while, so that it seldom writes to the set
// that all hands share.
#pragma once

#include <utility>

#include "machine/word_set.h"

namespace warpsan::check {

class Claims {
 public:
  void add(const machine::WordSet& claimed, const machine::Footprint& footprint) {
    claimed.for_each_chunk(footprint, [&](u64& chunk, u64 words) {
      if (words != 0) add(claimed, chunk, words);
    });
  }
  void flush() {
    for (Gathered& gathered : gathered_) hand_in(gathered);
  }
  // A set of which some word has been claimed twice, or null.
  const machine::WordSet* disputed() const { return disputed_; }

 private:
  struct Gathered {
    const machine::WordSet* claimed = nullptr;
    u64* chunk = nullptr;
    u64 words = 0;
  };

  void add(const machine::WordSet& claimed, u64& chunk, u64 words) {
    constexpr u64 kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
    Gathered& gathered = gathered_[reinterpret_cast<u64>(&chunk) / sizeof chunk * kGoldenRatio >> 56];
    if (gathered.chunk != &chunk) {
      hand_in(gathered);
      gathered = {&claimed, &chunk};
      __builtin_prefetch(&chunk, 1);
    }
    if ((gathered.words & words) != 0) disputed_ = &claimed;
    gathered.words |= words;
  }

  void hand_in(Gathered& gathered) {
    const u64 words = std::exchange(gathered.words, 0);
    if (words != 0 && (__atomic_fetch_or(gathered.chunk, words, __ATOMIC_RELAXED) & words) != 0)
      disputed_ = gathered.claimed;
  }

  const machine::WordSet* disputed_ = nullptr;
  std::array<Gathered, 256> gathered_;
};

}  // namespace warpsan::check
