// Loads a registered image when one of its kernels or variables is first used. A failure is reported once.
#pragma once

#include <list>
#include <map>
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
  Loader(const Registry& registry, Simulator& simulator, Timeline& timeline)
      : registry_(registry), simulator_(simulator), timeline_(timeline) {}

  // Also points the host at the image's managed variables.
  StatusOr<Module*> load(const Image& image, const check::HostStack& caller);
  StatusOr<Function*> find_function(const void* host_address, const check::HostStack& caller);
  StatusOr<Allocation> find_variable(const void* host_address, const check::HostStack& caller);

  // Variables go back to their initial values, and functions to their default attributes.
  void reset(const check::HostStack& caller);

 private:
  StatusOr<Module*> read_module(const Image& image, const check::HostStack& caller);
  StatusOr<Function> read_function(const Symbol& symbol, const check::HostStack& caller);
  bool bind_managed_variables(const Image& image, const Module& module);

  const Registry& registry_;
  Simulator& simulator_;
  Timeline& timeline_;
  std::list<std::string> texts_;
  std::map<const Image*, StatusOr<Module*>> modules_;
  std::map<std::pair<const Image*, const void*>, StatusOr<Function>> functions_;
};

}  // namespace warpsan::engine
