// A set of a region's words, one bit each. Threads may look at it while others insert atomically.
#pragma once

#include <algorithm>

#include "machine/pattern.h"
#include "support/zeroed.h"

namespace warpsan::machine {

// The words that a warp's access touches.
struct Footprint {
  std::span<const WordChunk> chunks;
  u32 first_word = 0;
  u32 end_word = 0;
};

class WordSet {
 public:
  explicit WordSet(u32 words) : chunks_(zeroed_array<u64>(words / 64 + 3)) {}

  bool contains(u32 word) const { return (read(chunk_of(word)) >> word % 64 & 1) != 0; }

  bool contains_all(u32 first, u32 end) const {
    u64 missing = 0;
    for_each_chunk(first, end, [&](const u64& chunk, u64 words) { missing |= words & ~read(chunk); });
    return missing == 0;
  }
  bool contains_all(const Footprint& footprint) const {
    u64 missing = 0;
    for_each_chunk(footprint, [&](const u64& chunk, u64 words) { missing |= words & ~read(chunk); });
    return missing == 0;
  }
  bool contains_any(const Footprint& footprint) const {
    if (end_ <= footprint.first_word || footprint.end_word <= first_) return false;
    u64 common = 0;
    for_each_chunk(footprint, [&](const u64& chunk, u64 words) { common |= words & read(chunk); });
    return common != 0;
  }

  // Returns how many were new.
  u32 insert(u32 first, u32 end) {
    u32 added = 0;
    for_each_chunk(first, end, [&](u64& chunk, u64 words) {
      added += std::popcount(words & ~chunk);
      chunk |= words;
    });
    widen(first, end);
    return added;
  }
  void insert(const Footprint& footprint) {
    for_each_chunk(footprint, [](u64& chunk, u64 words) { chunk |= words; });
    widen(footprint.first_word, footprint.end_word);
  }

  // These leave the bounds alone.
  void insert_atomically(u32 first, u32 end) { for_each_chunk(first, end, add_atomically); }
  void insert_atomically(const Footprint& footprint) const { for_each_chunk(footprint, add_atomically); }
  void widen(u32 first, u32 end) {
    first_ = std::min(first_, first);
    end_ = std::max(end_, end);
  }

  u64& chunk_of(u32 word) const { return chunks_.get()[word / 64]; }

  template <typename Visit>
  void for_each_chunk(const Footprint& footprint, const Visit& visit) const {
    u64* const base = chunks_.get() + footprint.first_word / 64;
    const u32 shift = footprint.first_word % 64;
    for (const auto [words, index] : footprint.chunks) {
      visit(base[index], words << shift);
      visit(base[index + 1], words >> 1 >> (63 - shift));
    }
  }

  // Into an empty set for as many words.
  void copy_from(const WordSet& other) {
    if (other.end_ == 0) return;
    widen(other.first_, other.end_);
    std::copy(&other.chunk_of(first_), &other.chunk_of(end_) + 1, &chunk_of(first_));
  }

  void erase(u32 word) { chunks_.get()[word / 64] &= ~(u64{1} << word % 64); }
  // Returns how many were members.
  u32 erase(u32 first, u32 end) {
    u32 removed = 0;
    for_each_chunk(first, end, [&](u64& chunk, u64 words) {
      removed += std::popcount(words & chunk);
      if ((words & chunk) != 0) chunk &= ~words;
    });
    return removed;
  }
  void clear() {
    if (end_ == 0) return;
    std::fill(chunks_.get() + first_ / 64, chunks_.get() + end_ / 64 + 1, 0);
    first_ = ~u32{0};
    end_ = 0;
  }

 private:
  static u64 read(const u64& chunk) { return __atomic_load_n(&chunk, __ATOMIC_RELAXED); }
  static constexpr auto add_atomically = [](u64& chunk, u64 words) {
    if ((words & ~read(chunk)) != 0) __atomic_fetch_or(&chunk, words, __ATOMIC_RELAXED);
  };

  template <typename Visit>
  void for_each_chunk(u32 first, u32 end, const Visit& visit) const {
    while (first < end) {
      const u32 count = std::min(end - first, 64 - first % 64);
      visit(chunks_.get()[first / 64], ~u64{0} >> (64 - count) << first % 64);
      first += count;
    }
  }

  Zeroed<u64> chunks_;
  u32 first_ = ~u32{0};  // no member lies outside these
  u32 end_ = 0;
};

}  // namespace warpsan::machine
