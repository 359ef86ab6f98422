// A graph whose kernels have PTX is launched node by node, from a copy that follows the program's updates.
#pragma once

#include <map>
#include <set>
#include <string>

#include "gpu/launch.h"
#include "gpu/resources.h"

namespace warpsan::gpu {

class Session;

class Graphs {
 public:
  explicit Graphs(Session& session) : session_(session) {}

  // When it has been instantiated from the graph, or updated from it.
  void add(CUgraphExec instance, CUgraph graph);
  void remove(CUgraphExec instance) { instances_.erase(instance); }
  // `change` does to the copy's node what the program has done to the instance's.
  void update(CUgraphExec instance, CUgraphNode node, const std::function<CUresult(CUgraphNode)>& change);
  void enable(CUgraphExec instance, CUgraphNode node, bool is_enabled);

  CUresult launch(CUgraphExec instance, CUstream stream);

 private:
  struct Instance {
    Owned<CUgraph> copy;
    bool is_screened = false;
    u64 kernels = 0;
    std::string obstacle;  // why it cannot be launched node by node
    std::set<CUgraphNode> disabled;
  };

  void scan_nodes(CUgraph graph, Instance& instance);
  void run_nodes(CUgraph graph, const Instance& instance, CUstream stream);
  void run_kernel(CUgraphNode node, CUstream stream);

  Session& session_;
  std::map<CUgraphExec, Instance> instances_;
};

}  // namespace warpsan::gpu
