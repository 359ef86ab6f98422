// The device code that the program has given the driver, and the handles that it has got for its kernels.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "gpu/real_driver.h"
#include "source/names.h"

namespace warpsan::gpu {

struct Image {
  CUlibrary library = nullptr;  // it is one of these two
  CUmodule module = nullptr;
  const void* original = nullptr;
  std::optional<std::string> copy;  // unless the original lasts

  const void* bytes() const { return copy ? copy->c_str() : original; }
};

struct KernelName {
  const Image* image = nullptr;
  std::string mangled;
  std::string demangled;
  bool is_for_any_context = false;  // the handle is a CUkernel
};

class Images {
 public:
  void add(const void* handle, Image image) { images_[handle] = std::make_shared<Image>(std::move(image)); }

  // For the module that a library has in some context.
  void add_alias(const void* handle, const void* library) {
    if (const auto found = images_.find(library); found != images_.end()) images_[handle] = found->second;
  }

  void add_kernel(const void* handle, const void* module, const char* name, bool is_for_any_context) {
    if (const Image* image = find(module))
      kernels_[handle] = {image, name, source::function_name(name), is_for_any_context};
  }

  void add_function(const void* handle, const void* kernel) {
    if (const KernelName* name = find_kernel(kernel); name != nullptr && handle != kernel)
      kernels_[handle] = {name->image, name->mangled, name->demangled};
  }

  void remove(const Image* image) {
    std::erase_if(kernels_, [&](const auto& entry) { return entry.second.image == image; });
    std::erase_if(images_, [&](const auto& entry) { return entry.second.get() == image; });
  }

  // Null for what the driver's own parts have loaded.
  const Image* find(const void* handle) const {
    const auto found = images_.find(handle);
    return found == images_.end() ? nullptr : found->second.get();
  }

  const KernelName* find_kernel(const void* handle) const {
    const auto found = kernels_.find(handle);
    return found == kernels_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<const void*, std::shared_ptr<Image>> images_;
  std::unordered_map<const void*, KernelName> kernels_;
};

}  // namespace warpsan::gpu
