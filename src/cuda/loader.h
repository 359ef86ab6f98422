// Loads a registered image when one of its kernels or variables is first used. A failure is reported once.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "cuda/status.h"
#include "cuda/timeline.h"
#include "module/function.h"
#include "module/registry.h"
#include "run/simulator.h"

namespace warpsan::cuda {

class Loader {
 public:
  Loader(module::Registry& registry, run::Simulator& simulator, Timeline& timeline)
      : registry_(registry), simulator_(simulator), timeline_(timeline) {}

  // Also points the host at the image's managed variables.
  StatusOr<module::Module*> load(const module::Image& image, const source::HostStack& caller);
  StatusOr<module::Function*> find_function(const void* host_address, const source::HostStack& caller);
  StatusOr<run::Allocation> find_variable(const void* host_address, const source::HostStack& caller);

  // For device code that the program loads by hand. Its bytes need not outlive the call.
  StatusOr<const module::Image*> open(const void* bytes, std::string origin, const source::HostStack& caller);
  Status close(const module::Image* image);
  std::vector<std::string> kernel_names(const module::Image* image) const;
  // Returns a handle, which `find_function` takes as it does a host address.
  StatusOr<const void*> kernel_named(const module::Image* image, const std::string& name);
  StatusOr<run::Allocation> variable_named(const module::Image* image, const std::string& name);

  // Variables go back to their initial values, and functions to their default attributes.
  void reset(const source::HostStack& caller);

 private:
  StatusOr<module::Module*> read_module(const module::Image& image, const source::HostStack& caller);
  StatusOr<module::Function> read_function(const module::Symbol& symbol, const source::HostStack& caller);
  bool bind_managed_variables(const module::Image& image, const module::Module& module);

  module::Registry& registry_;
  run::Simulator& simulator_;
  Timeline& timeline_;
  std::map<const module::Image*, StatusOr<module::Module*>> modules_;
  std::map<std::pair<const module::Image*, const void*>, StatusOr<module::Function>> functions_;
  // For each image from `open`, the names of the kernels that have been asked for. Their addresses are
  // handles.
  std::map<const module::Image*, std::set<std::string>> opened_;
};

}  // namespace warpsan::cuda
