// The device's memory as it stands before a launch, from which reruns copy the objects that they touch.
#pragma once

#include <map>
#include <mutex>

#include "machine/global_memory.h"
#include "support/frozen_bytes.h"

namespace warpsan::machine {

class MemoryImage final : public MemorySource {
 public:
  // Only the host may change the memory while the image is in use.
  explicit MemoryImage(const GlobalMemory& original) : original_(original) {}

  const GlobalMemory& original() const override { return original_; }
  // Any worker may call it. Throws std::bad_alloc.
  Zeroed<u8> copy_bytes(const Object& object) override;

 private:
  const GlobalMemory& original_;
  std::mutex mutex_;
  std::map<const Object*, FrozenBytes> large_;
  std::map<const Object*, std::vector<u8>> host_visible_;  // and small
};

}  // namespace warpsan::machine
