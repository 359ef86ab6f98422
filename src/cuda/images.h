// The device code that a program has: what it registered before `main`, and what it opens by hand.
//
// A *module* is opened in one context and ends with it. A *library* belongs to none, and like registered code
// is loaded into each context that uses it. Both are images here.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cuda/timeline.h"
#include "module/fatbin.h"
#include "module/registry.h"

namespace warpsan::cuda {

class Context;
class Device;

class Images {
 public:
  Images(module::Registry& registry, Timeline& timeline) : registry_(registry), timeline_(timeline) {}

  const module::Registry& registry() const { return registry_; }

  // The bytes need not outlive the call. `origin` names them in messages, and `options` are for ptxas.
  StatusOr<const module::Image*> open_module(Context& owner, const void* bytes, std::string origin,
                                             std::string options, const source::HostStack& caller);
  // It is loaded at once into the context, if one is given.
  StatusOr<const module::Image*> open_library(Device& device, Context* context, const void* bytes,
                                              std::string origin, const source::HostStack& caller);
  Status close(const module::Image* image);
  void close_those_of(const Context& owner);

  bool is_open(const module::Image* image) const { return opened_.contains(image); }
  // Null for all but an open module.
  Context* owner_of(const module::Image* image) const;
  // In the order of the PTX.
  const std::vector<std::string>& kernel_names(const module::Image* image) const {
    return opened_.at(image).kernel_names;
  }
  // Returns a handle, which serves as the host address of a registered kernel does.
  StatusOr<const void*> kernel_named(const module::Image* image, const std::string& name);

  // Reports a failure.
  StatusOr<module::DeviceCode> code_of(const module::Image& image, const Device& device,
                                       const source::HostStack& caller);

 private:
  struct Opened {
    module::Image* image = nullptr;
    Context* owner = nullptr;
    std::optional<std::string> bytes;       // of a library
    std::vector<std::string> kernel_names;  // their addresses are the kernels' handles
  };

  StatusOr<std::vector<std::string>> read_kernel_names(const module::Image& image, Device& device,
                                                       Context* context, const source::HostStack& caller);
  StatusOr<const module::Image*> finish_opening(Opened& opened, Device& device, Context* context,
                                                const source::HostStack& caller);

  module::Registry& registry_;
  Timeline& timeline_;
  std::map<const module::Image*, Opened> opened_;
};

}  // namespace warpsan::cuda
