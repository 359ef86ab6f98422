// Zero-filled memory that costs nothing until it is touched.
#pragma once

#include <memory>
#include <utility>

#include "support/integers.h"

namespace warpsan {

inline constexpr size_t kSmallestMapped = size_t{1} << 20;
inline constexpr size_t kHugePage = size_t{2} << 20;

// Linux aligns a mapping for huge pages only if it is made of whole ones.
size_t mapped_size(size_t bytes);

struct FreeZeroed {
  size_t mapped_bytes = 0;  // 0 if it came from the heap

  void operator()(void* memory) const;
};

template <typename T>
using Zeroed = std::unique_ptr<T, FreeZeroed>;

// Whole pages, at `address` if that is free. Throws std::bad_alloc, as does the next.
Zeroed<u8> map_zeroed(size_t bytes, u64 address);
Zeroed<u8> allocate_zeroed(size_t bytes);
// The same pages at two addresses, so that each can have its own protection. The first is as for
// `map_zeroed`.
std::pair<Zeroed<u8>, Zeroed<u8>> map_zeroed_twice(size_t bytes, u64 address);

// For a vector that may grow large, where huge pages save most of the faults.
template <typename T>
struct LargeAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name

  static T* allocate(size_t count) {
    return reinterpret_cast<T*>(allocate_zeroed(count * sizeof(T)).release());
  }
  static void deallocate(T* memory, size_t count) {
    FreeZeroed{count * sizeof(T) >= kSmallestMapped ? count * sizeof(T) : 0}(memory);
  }
  bool operator==(const LargeAllocator&) const = default;
};

template <typename T>
Zeroed<T> zeroed_array(size_t count) {
  Zeroed<u8> bytes = allocate_zeroed(count * sizeof(T));
  const FreeZeroed deleter = bytes.get_deleter();
  return {reinterpret_cast<T*>(bytes.release()), deleter};
}

}  // namespace warpsan
