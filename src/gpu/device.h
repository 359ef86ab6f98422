// All that is kept for one of the program's contexts.
#pragma once

#include "gpu/shadow.h"

namespace warpsan::gpu {

class Device {
 public:
  // For the present context.
  Device(Allocations& allocations, const Settings& settings);

  bool has_failed = false;  // it has a sticky error

  const DeviceFacts& facts() const { return facts_; }
  Shadow& shadow();
  bool release_memory() { return shadow_ && shadow_->release_memory(); }

  // Whether the image has PTX for the very code that this device runs of the kernel.
  bool has_ptx(const KernelName& name, CUfunction handle);
  // Of one that has. Throws an Obstacle, each time, if it cannot be screened.
  Kernel& kernel(const KernelName& name, CUfunction handle);
  void forget(const Image* image) { codes_.erase(image); }

 private:
  struct Code {
    std::unique_ptr<LoadedImage> image;  // null if it has no PTX, or that cannot be read
    std::optional<Obstacle> obstacle;
    std::map<std::string, bool> is_described;  // for each kernel, by the PTX
    std::map<std::string, Kernel> kernels;
  };

  Code& code_of(const Image& image);

  Allocations& allocations_;
  u32 stuck_seconds_;
  DeviceFacts facts_;
  std::optional<Shadow> shadow_;
  std::map<const Image*, Code> codes_;
};

}  // namespace warpsan::gpu
