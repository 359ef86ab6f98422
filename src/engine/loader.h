// Loads a registered image when one of its kernels or variables is first used. A failure is reported once.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "engine/function.h"
#include "engine/registry.h"
#include "engine/simulator.h"
#include "engine/status.h"
#include "engine/timeline.h"

namespace warpsan::engine {

class Loader {
 public:
  Loader(Registry& registry, Simulator& simulator, Timeline& timeline)
      : registry_(registry), simulator_(simulator), timeline_(timeline) {}

  // Also points the host at the image's managed variables.
  StatusOr<Module*> load(const Image& image, const order::HostStack& caller);
  StatusOr<Function*> find_function(const void* host_address, const order::HostStack& caller);
  StatusOr<Allocation> find_variable(const void* host_address, const order::HostStack& caller);

  // For device code that the program loads by hand. Its bytes need not outlive the call.
  StatusOr<const Image*> open(const void* bytes, std::string origin, const order::HostStack& caller);
  Status close(const Image* image);
  std::vector<std::string> kernel_names(const Image* image) const;
  // Returns a handle, which `find_function` takes as it does a host address.
  StatusOr<const void*> kernel_named(const Image* image, const std::string& name);
  StatusOr<Allocation> variable_named(const Image* image, const std::string& name);

  // Variables go back to their initial values, and functions to their default attributes.
  void reset(const order::HostStack& caller);

 private:
  StatusOr<Module*> read_module(const Image& image, const order::HostStack& caller);
  StatusOr<Function> read_function(const Symbol& symbol, const order::HostStack& caller);
  bool bind_managed_variables(const Image& image, const Module& module);

  Registry& registry_;
  Simulator& simulator_;
  Timeline& timeline_;
  std::map<const Image*, StatusOr<Module*>> modules_;
  std::map<std::pair<const Image*, const void*>, StatusOr<Function>> functions_;
  // For each image from `open`, the names of the kernels that have been asked for. Their addresses are
  // handles.
  std::map<const Image*, std::set<std::string>> opened_;
};

}  // namespace warpsan::engine
