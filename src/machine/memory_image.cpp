#include "machine/memory_image.h"

#include <algorithm>

#include "support/simd.h"

namespace warpsan::machine {

Zeroed<u8> MemoryImage::copy_bytes(const Object& object) {
  std::span<const u8> bytes = original_.bytes_of(object);
  if (object.size >= kSmallestMapped) {
    const std::scoped_lock lock(mutex_);
    return large_.try_emplace(&object, bytes, kGatherSlack).first->second.thaw();
  }
  if (object.is_host_visible()) {
    const std::scoped_lock lock(mutex_);
    bytes = host_visible_.try_emplace(&object, bytes.begin(), bytes.end()).first->second;
  }
  Zeroed<u8> copy = allocate_zeroed(object.size + kGatherSlack);
  std::ranges::copy(bytes, copy.get());
  return copy;
}

}  // namespace warpsan::machine
