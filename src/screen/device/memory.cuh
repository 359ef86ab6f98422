// Global memory by its addresses, as the host hands them over.
#pragma once

#include "screen/layout.h"

namespace warpsan::screen {

template <typename T>
__device__ T* array_at(u64 address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}

__device__ inline u64 swap_if(u64* word, u64 expected, u64 desired) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, desired);
}

// Never from this multiprocessor's cache.
template <typename Word>
__device__ Word latest(const Word& word) {
  return static_cast<const volatile Word&>(word);
}

__device__ inline u32 load_granule(u64 address, u32 log_granule) {
  if (log_granule == 2) return *array_at<volatile u32>(address);
  return log_granule == 1 ? *array_at<volatile u16>(address) : *array_at<volatile u8>(address);
}

__device__ inline void store_granule(u64 address, u32 log_granule, u32 value) {
  if (log_granule == 2) {
    *array_at<u32>(address) = value;
  } else if (log_granule == 1) {
    *array_at<u16>(address) = value;
  } else {
    *array_at<u8>(address) = value;
  }
}

// The SplitMix64 finaliser.
__device__ inline u64 scramble(u64 value) {
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return value ^ value >> 31;
}

}  // namespace warpsan::screen
