// Makes small random kernels in PTX, with barriers, atomics, fences, scopes, divergence, mixed widths,
// asynchronous copies, mbarriers and clusters.
// Most of their accesses are ordered, so that a single wrong edge changes the verdict on some location.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "support/integers.h"

namespace warpsan::testing {

class Dice {
 public:
  explicit Dice(u64 seed) : engine_(seed) {}

  u32 below(u32 limit) { return engine_() % limit; }
  bool one_in(u32 count) { return below(count) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

inline constexpr u32 kArrayBytes = 8192;

struct Shape {
  u32 blocks = 1;
  u32 threads = 32;
  u32 cluster = 1;
  std::vector<u64> arrays;      // the addresses of global ones; the first holds the flags
  bool repeats_values = false;  // stores write 0 or 1, so that many leave memory as it was
  bool mixes_widths = false;
  bool is_async = false;
  bool is_tame = false;  // it has fewer races, so that many launches have none
};

// The text of one `.entry`, with each instruction on a line of its own.
std::string generate_kernel(const std::string& name, const Shape& shape, Dice& dice);

}  // namespace warpsan::testing
