// A context's copies of images. Each is loaded when one of its kernels or variables is first used there. A
// failure is reported once.
//
// Host code knows one address for a managed variable, so all contexts share the primary context's copy of an
// image that registers one.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "cuda/status.h"
#include "module/function.h"
#include "module/registry.h"
#include "run/simulator.h"
#include "source/host_stack.h"

namespace warpsan::cuda {

class Context;

class Loader {
 public:
  explicit Loader(Context& context) : context_(context) {}

  // Also points the host at the image's managed variables.
  StatusOr<module::Module*> load(const module::Image& image, const source::HostStack& caller);
  // Refuses a kernel of another context's module.
  StatusOr<module::Function*> find_function(const void* handle, const source::HostStack& caller);
  StatusOr<run::Allocation> find_variable(const void* host_address, const source::HostStack& caller);
  // In an image that the program has opened by hand.
  StatusOr<run::Allocation> variable_named(const module::Image* image, const std::string& name);

  // Frees those images' variables, and forgets their functions' attributes.
  void unload_if(const std::function<bool(const module::Image&)>& is_chosen, const source::HostStack& caller);

 private:
  StatusOr<module::Module*> read_module(const module::Image& image, const source::HostStack& caller);
  StatusOr<module::Function> read_function(const module::Symbol& symbol, const source::HostStack& caller);
  bool bind_managed_variables(const module::Image& image, const module::Module& loaded);
  void free_variables(const module::Module& loaded, const source::HostStack& caller);

  Context& context_;
  std::map<const module::Image*, StatusOr<module::Module*>> modules_;
  std::map<std::pair<const module::Image*, const void*>, StatusOr<module::Function>> functions_;
};

}  // namespace warpsan::cuda
