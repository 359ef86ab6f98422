// Shows that no word is stored twice, in regions that a launch does nothing else with.
//
// That takes one bit for each word. A worker gathers its bits for a while, so that it seldom writes to the
// set that all workers share.
#pragma once

#include <utility>

#include "machine/events.h"

namespace warpsan::check {

class WriteBitmap {
 public:
  void add(const machine::WordSet& written, const machine::Footprint& footprint) {
    written.for_each_chunk(footprint, [&](u64& chunk, u64 words) {
      if (words != 0) add(written, chunk, words);
    });
  }
  void flush() {
    for (Gathered& gathered : gathered_) set_aside(gathered);
    hand_in();
  }
  // A set of which some word has been claimed twice, or null.
  const machine::WordSet* disputed() const { return disputed_; }

 private:
  struct Gathered {
    const machine::WordSet* written = nullptr;
    u64* chunk = nullptr;
    u64 words = 0;
  };

  void add(const machine::WordSet& written, u64& chunk, u64 words) {
    constexpr u64 kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
    Gathered& gathered = gathered_[reinterpret_cast<u64>(&chunk) / sizeof chunk * kGoldenRatio >> 56];
    if (gathered.chunk != &chunk) {
      set_aside(gathered);
      gathered = {&written, &chunk};
    }
    if ((gathered.words & words) != 0) disputed_ = &written;
    gathered.words |= words;
  }

  void set_aside(Gathered& gathered) {
    if (gathered.words == 0) return;
    batch_[batch_size_++] = gathered;
    gathered.words = 0;
    if (batch_size_ == batch_.size()) hand_in();
  }

  // An atomic waits for all the thread's stores, and for its own line. In a batch, those waits overlap.
  void hand_in() {
    constexpr u32 kAhead = 12;
    const u32 size = std::exchange(batch_size_, 0);
    for (u32 index = 0; index < size + kAhead; ++index) {
      if (index < size) __builtin_prefetch(batch_[index].chunk, 1);
      if (index < kAhead) continue;
      const auto& [written, chunk, words] = batch_[index - kAhead];
      if ((__atomic_fetch_or(chunk, words, __ATOMIC_RELAXED) & words) != 0) disputed_ = written;
    }
  }

  const machine::WordSet* disputed_ = nullptr;
  std::array<Gathered, 256> gathered_;
  std::array<Gathered, 256> batch_;
  u32 batch_size_ = 0;
};

}  // namespace warpsan::check
