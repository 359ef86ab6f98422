// The stacks of a warp's lanes, interleaved word by word.
#pragma once

#include <memory>
#include <vector>

#include "machine/taint.h"

namespace warpsan::machine {

// The same word of each lane's local memory.
struct LocalWord {
  Lanes values{};
  LaneTaints taints;
  LaneMask valid = 0;  // the lanes for which it is in a frame
};

// A word never moves, since probes point at it.
class LocalMemory {
 public:
  u32 size() const { return size_; }
  LocalWord& operator[](u32 word) { return (*pages_[word / kPageWords])[word % kPageWords]; }

  // New words are zero and in no frame, whatever an earlier block left there.
  void grow_to(u32 words) {
    while (pages_.size() * kPageWords < words) pages_.push_back(std::make_unique<Page>());
    for (; size_ < words; ++size_) {
      (*this)[size_].values = {};
      (*this)[size_].valid = 0;
    }
  }
  void clear() { size_ = 0; }

 private:
  static constexpr u32 kPageWords = 32;
  using Page = std::array<LocalWord, kPageWords>;

  std::vector<std::unique_ptr<Page>> pages_;
  u32 size_ = 0;
};

}  // namespace warpsan::machine
