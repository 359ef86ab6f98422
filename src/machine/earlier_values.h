// What the words of pinned or managed memory held before kernels wrote them with atomics or volatile stores.
// The simulator does work at once, so this is what a host that has not waited might still read on a GPU.
#pragma once

#include <cstring>
#include <optional>

#include "support/zeroed.h"

namespace warpsan::machine {

class EarlierValues {
 public:
  explicit EarlierValues(u32 region_size) : cells_(zeroed_array<u64>(region_size / 4 + 1)) {}

  // Ahead of the write. Only the first since `forget` counts. Any worker may call it.
  void keep(const u8* region_data, u32 word) {
    if (of(word)) return;
    u32 bits = 0;
    std::memcpy(&bits, region_data + u64{4} * word, sizeof bits);
    __atomic_store_n(cells_.get() + word, u64{generation_} << 32 | bits, __ATOMIC_RELAXED);
  }
  std::optional<u32> of(u32 word) const {
    const u64 cell = __atomic_load_n(cells_.get() + word, __ATOMIC_RELAXED);
    return cell >> 32 == generation_ ? std::optional<u32>(cell) : std::nullopt;
  }
  void replace(u32 word, std::optional<u32> bits) {
    cells_.get()[word] = bits ? u64{generation_} << 32 | *bits : 0;
  }
  void forget() { ++generation_; }

 private:
  Zeroed<u64> cells_;  // by word: a generation, and the bits
  u32 generation_ = 1;
};

struct AccessEvent;

// Ahead of a write to a region that has EarlierValues.
void keep_earlier_values(const AccessEvent& event);

}  // namespace warpsan::machine
