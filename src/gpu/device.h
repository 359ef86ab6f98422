// All that is kept for one of the program's contexts.
#pragma once

#include "gpu/shadow.h"

namespace warpsan::gpu {

class Device {
 public:
  // For the present context.
  explicit Device(Allocations& allocations);

  bool is_given_up = false;  // which has been reported; it may have a sticky error
  bool uses_heap = false;

  const DeviceFacts& facts() const { return facts_; }
  Shadow& shadow();
  bool release_memory() { return shadow_ && shadow_->release_memory(); }

  // Whether the image has PTX for the very code that this device runs of the kernel.
  bool has_ptx(const KernelName& name, CUfunction handle);
  // Of one that has. Throws an Obstacle, each time, if it cannot be screened.
  Kernel& kernel(const KernelName& name, CUfunction handle);
  void forget(const Image* image) { codes_.erase(image); }
  void forget_variables();

 private:
  struct Code {
    std::optional<u32> target;  // of its PTX, if it has any
    std::optional<module::DeviceCode> unread;
    std::unique_ptr<LoadedImage> image;
    std::optional<Obstacle> obstacle;
    std::map<std::string, bool> is_described;  // for each kernel, by the PTX
    std::map<std::string, Kernel> kernels;
  };

  Code& code_of(const Image& image);
  bool describes(Code& code, const KernelName& name, CUfunction handle);

  Allocations& allocations_;
  DeviceFacts facts_;
  std::optional<Shadow> shadow_;
  std::map<const Image*, Code> codes_;
};

}  // namespace warpsan::gpu
