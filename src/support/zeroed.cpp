#include "support/zeroed.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace warpsan {

size_t mapped_size(size_t bytes) { return bytes < kHugePage ? bytes : align_up(bytes, kHugePage); }

void FreeZeroed::operator()(void* memory) const {
  if (mapped_bytes == 0) return std::free(memory);
  munmap(memory, mapped_size(mapped_bytes));
}

Zeroed<u8> map_zeroed(size_t bytes, u64 address) {
  bytes = mapped_size(std::max<size_t>(bytes, 1));
  void* memory = mmap(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Huge pages save faults, but would make sparse use of a very large array expensive.
  constexpr size_t kLargestDense = size_t{1} << 30;
  if (bytes <= kLargestDense) madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<u8*>(memory), {bytes}};
}

std::pair<Zeroed<u8>, Zeroed<u8>> map_zeroed_twice(size_t bytes, u64 address) {
  bytes = mapped_size(bytes);
  const auto own = [&](void* memory) {
    if (memory == MAP_FAILED) throw std::bad_alloc();
    return Zeroed<u8>(static_cast<u8*>(memory), {bytes});
  };
  Zeroed<u8> first = own(mmap(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  Zeroed<u8> second = own(mremap(first.get(), 0, bytes, MREMAP_MAYMOVE));
  return {std::move(first), std::move(second)};
}

Zeroed<u8> allocate_zeroed(size_t bytes) {
  if (bytes >= kSmallestMapped) return map_zeroed(bytes, 0);
  void* memory = std::calloc(std::max<size_t>(bytes, 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<u8*>(memory), {}};
}

}  // namespace warpsan
