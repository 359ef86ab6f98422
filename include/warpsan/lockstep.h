// The shuffles and votes of GPUs before Volta, which take no mask. CUDA 13 no longer has them, so
// `warpsan run --model lockstep` includes this file before each of the program's own.
#pragma once

#ifdef __CUDACC__

namespace warpsan_lockstep {

enum class Shuffle { kIndex, kUp, kDown, kXor };

template <Shuffle kMode>
__device__ __forceinline__ unsigned shuffle_word(unsigned value, int lane, int width) {
  const int control = (32 - width) << 8 | (kMode == Shuffle::kUp ? 0 : 31);
  if (kMode == Shuffle::kIndex) {
    asm volatile("shfl.idx.b32 %0, %0, %1, %2;" : "+r"(value) : "r"(lane), "r"(control));
  } else if (kMode == Shuffle::kUp) {
    asm volatile("shfl.up.b32 %0, %0, %1, %2;" : "+r"(value) : "r"(lane), "r"(control));
  } else if (kMode == Shuffle::kDown) {
    asm volatile("shfl.down.b32 %0, %0, %1, %2;" : "+r"(value) : "r"(lane), "r"(control));
  } else {
    asm volatile("shfl.bfly.b32 %0, %0, %1, %2;" : "+r"(value) : "r"(lane), "r"(control));
  }
  return value;
}

template <Shuffle kMode, typename T>
__device__ __forceinline__ T shuffle(T value, int lane, int width = 32) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  unsigned words[2] = {};
  memcpy(words, &value, sizeof value);
  words[0] = shuffle_word<kMode>(words[0], lane, width);
  if (sizeof value > 4) words[1] = shuffle_word<kMode>(words[1], lane, width);
  memcpy(&value, words, sizeof value);
  return value;
}

__device__ __forceinline__ unsigned ballot(int predicate) {
  unsigned lanes;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.ballot.b32 %0, p; }"
               : "=r"(lanes)
               : "r"(predicate));
  return lanes;
}

__device__ __forceinline__ int any(int predicate) {
  int result;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.any.pred p, p; selp.s32 %0, 1, 0, p; }"
               : "=r"(result)
               : "r"(predicate));
  return result;
}

__device__ __forceinline__ int all(int predicate) {
  int result;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.all.pred p, p; selp.s32 %0, 1, 0, p; }"
               : "=r"(result)
               : "r"(predicate));
  return result;
}

}  // namespace warpsan_lockstep

#define __shfl(...) warpsan_lockstep::shuffle<warpsan_lockstep::Shuffle::kIndex>(__VA_ARGS__)
#define __shfl_up(...) warpsan_lockstep::shuffle<warpsan_lockstep::Shuffle::kUp>(__VA_ARGS__)
#define __shfl_down(...) warpsan_lockstep::shuffle<warpsan_lockstep::Shuffle::kDown>(__VA_ARGS__)
#define __shfl_xor(...) warpsan_lockstep::shuffle<warpsan_lockstep::Shuffle::kXor>(__VA_ARGS__)
#define __ballot(predicate) warpsan_lockstep::ballot(predicate)
#define __any(predicate) warpsan_lockstep::any(predicate)
#define __all(predicate) warpsan_lockstep::all(predicate)

#endif
