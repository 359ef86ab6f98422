#include "gpu/graphs.h"

#include <algorithm>
#include <array>

#include "gpu/session.h"
#include "source/host_stack.h"

namespace warpsan::gpu {
namespace {

constexpr const char* kLostTrack = "it has been updated in a way that cannot be followed";

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  size_t count = 0;
  WARPSAN_REQUIRE(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) WARPSAN_REQUIRE(cuGraphGetNodes, graph, nodes.data(), &count);
  return nodes;
}

// Each after those that it depends on.
std::vector<CUgraphNode> nodes_in_order(CUgraph graph) {
  size_t count = 0;
  WARPSAN_REQUIRE(cuGraphGetEdges, graph, nullptr, nullptr, nullptr, &count);
  std::vector<CUgraphNode> earlier(count);
  std::vector<CUgraphNode> later(count);
  std::vector<CUgraphEdgeData> kinds(count);
  if (count != 0) WARPSAN_REQUIRE(cuGraphGetEdges, graph, earlier.data(), later.data(), kinds.data(), &count);
  std::map<CUgraphNode, u32> awaited;
  std::map<CUgraphNode, std::vector<CUgraphNode>> followers;
  for (size_t edge = 0; edge < count; ++edge) {
    ++awaited[later[edge]];
    followers[earlier[edge]].push_back(later[edge]);
  }
  std::vector<CUgraphNode> order = nodes_of(graph);
  std::erase_if(order, [&](CUgraphNode node) { return awaited.contains(node); });
  for (size_t next = 0; next < order.size(); ++next) {
    for (CUgraphNode follower : followers[order[next]]) {
      if (--awaited[follower] == 0) order.push_back(follower);
    }
  }
  return order;
}

CUgraphNodeType type_of(CUgraphNode node) {
  CUgraphNodeType type{};
  WARPSAN_REQUIRE(cuGraphNodeGetType, node, &type);
  return type;
}

CUgraph child_of(CUgraphNode node) {
  CUgraph child = nullptr;
  WARPSAN_REQUIRE(cuGraphChildGraphNodeGetGraph, node, &child);
  return child;
}

// A node names its kernel in two ways, of which the program may have been given only one.
CUDA_KERNEL_NODE_PARAMS kernel_of(CUgraphNode node, const Images& images) {
  CUDA_KERNEL_NODE_PARAMS kernel{};
  WARPSAN_REQUIRE(cuGraphKernelNodeGetParams, node, &kernel);
  if (kernel.func == nullptr || images.find_kernel(kernel.kern) != nullptr)
    kernel.func = reinterpret_cast<CUfunction>(kernel.kern);
  return kernel;
}

void run_copy(CUgraphNode node, CUstream stream) {
  CUDA_MEMCPY3D copy{};
  WARPSAN_REQUIRE(cuGraphMemcpyNodeGetParams, node, &copy);
  WARPSAN_REQUIRE(cuMemcpy3DAsync, &copy, stream);
}

void run_fill(CUgraphNode node, CUstream stream) {
  CUDA_MEMSET_NODE_PARAMS fill{};
  WARPSAN_REQUIRE(cuGraphMemsetNodeGetParams, node, &fill);
  const size_t pitch = std::max(fill.pitch, fill.width * fill.elementSize);
  if (fill.elementSize == 1) {
    WARPSAN_REQUIRE(cuMemsetD2D8Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream);
  } else if (fill.elementSize == 2) {
    WARPSAN_REQUIRE(cuMemsetD2D16Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream);
  } else {
    WARPSAN_REQUIRE(cuMemsetD2D32Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream);
  }
}

constexpr std::array kOtherTypes{CU_GRAPH_NODE_TYPE_MEMCPY,     CU_GRAPH_NODE_TYPE_MEMSET,
                                 CU_GRAPH_NODE_TYPE_HOST,       CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                 CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_EMPTY};

void run_other(CUgraphNode node, CUgraphNodeType type, CUstream stream) {
  CUevent event = nullptr;
  CUDA_HOST_NODE_PARAMS call{};
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    run_copy(node, stream);
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    run_fill(node, stream);
  } else if (type == CU_GRAPH_NODE_TYPE_HOST) {
    WARPSAN_REQUIRE(cuGraphHostNodeGetParams, node, &call);
    WARPSAN_REQUIRE(cuLaunchHostFunc, stream, call.fn, call.userData);
  } else if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    WARPSAN_REQUIRE(cuGraphEventRecordNodeGetEvent, node, &event);
    WARPSAN_REQUIRE(cuEventRecord, event, stream);
  } else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    WARPSAN_REQUIRE(cuGraphEventWaitNodeGetEvent, node, &event);
    WARPSAN_REQUIRE(cuStreamWaitEvent, stream, event, 0);
  }
}

}  // namespace

void Graphs::scan_nodes(CUgraph graph, Instance& instance) {
  for (CUgraphNode node : nodes_of(graph)) {
    const CUgraphNodeType type = type_of(node);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      ++instance.kernels;
      instance.is_screened |= session_.has_ptx(kernel_of(node, session_.images).func);
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      scan_nodes(child_of(node), instance);
    } else if (std::ranges::count(kOtherTypes, type) == 0) {
      instance.is_screened |= type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
      instance.obstacle = "it has a node that is conditional, allocates memory, or signals outside CUDA";
    }
  }
}

void Graphs::add(CUgraphExec instance, CUgraph graph) {
  const bool has_disabled_nodes = !instances_[instance].disabled.empty();  // which outlast an update
  Instance& added = instances_[instance] = {.obstacle = has_disabled_nodes ? kLostTrack : ""};
  try {
    scan_nodes(graph, added);
    if (!added.obstacle.empty()) return;
    CUgraph copy = nullptr;
    WARPSAN_REQUIRE(cuGraphClone, &copy, graph);
    added.copy.reset(copy);
  } catch (...) {
    added.is_screened = true;
    added.obstacle = gap_for_exception().message;
  }
}

void Graphs::update(CUgraphExec instance, CUgraphNode node,
                    const std::function<CUresult(CUgraphNode)>& change) {
  const auto found = instances_.find(instance);
  if (found == instances_.end() || !found->second.obstacle.empty()) return;
  Instance& changed = found->second;
  changed.is_screened = true;  // a kernel may have been exchanged
  CUgraphNode clone = nullptr;
  if (WARPSAN_REAL(cuGraphNodeFindInClone)(&clone, node, changed.copy.get()) != CUDA_SUCCESS ||
      change(clone) != CUDA_SUCCESS)
    changed.obstacle = kLostTrack;
}

void Graphs::enable(CUgraphExec instance, CUgraphNode node, bool is_enabled) {
  update(instance, node, [&](CUgraphNode clone) {
    std::set<CUgraphNode>& disabled = instances_.at(instance).disabled;
    disabled.erase(clone);
    if (!is_enabled) disabled.insert(clone);
    return CUDA_SUCCESS;
  });
}

void Graphs::run_kernel(CUgraphNode node, CUstream stream) {
  std::vector<CUlaunchAttribute> attributes;
  for (const auto id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}) {
    CUlaunchAttribute attribute{.id = id};
    const CUresult result = WARPSAN_REAL(cuGraphKernelNodeGetAttribute)(node, id, &attribute.value);
    // Both values begin with a word that is 0 if they are not set.
    if (result == CUDA_SUCCESS && attribute.value.cooperative != 0) attributes.push_back(attribute);
  }
  const CUDA_KERNEL_NODE_PARAMS kernel = kernel_of(node, session_.images);
  Launch launch{.config = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ, kernel.blockDimX,
                           kernel.blockDimY, kernel.blockDimZ, kernel.sharedMemBytes, stream,
                           attributes.data(), static_cast<u32>(attributes.size())},
                .function = kernel.func,
                .arguments = kernel.kernelParams,
                .extra = kernel.extra,
                .is_in_graph = true};
  launch.run_unchecked = [&] {
    return WARPSAN_REAL(cuLaunchKernelEx)(&launch.config, launch.function, launch.arguments, launch.extra);
  };
  require(session_.launch(launch), "cuLaunchKernelEx");
}

void Graphs::run_nodes(CUgraph graph, const Instance& instance, CUstream stream) {
  for (CUgraphNode node : nodes_in_order(graph)) {
    if (instance.disabled.contains(node)) continue;
    const CUgraphNodeType type = type_of(node);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      run_kernel(node, stream);
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      run_nodes(child_of(node), instance, stream);
    } else {
      run_other(node, type, stream);
    }
  }
}

CUresult Graphs::launch(CUgraphExec instance, CUstream stream) {
  const auto report = [&](const std::string& why) {
    session_.reporter().add({.message = "a graph was not checked: " + why,
                             .site = source::host_site(source::capture_host_stack(), "launched here")});
  };
  const auto found = instances_.find(instance);
  if (found == instances_.end()) {
    report("it was instantiated by a call that is not supported");
  } else if (!found->second.is_screened) {
    session_.count_without_ptx(found->second.kernels);
  } else if (!found->second.obstacle.empty()) {
    report(found->second.obstacle);
  } else {
    try {
      run_nodes(found->second.copy.get(), found->second, stream);
      return CUDA_SUCCESS;
    } catch (...) {
      report(gap_for_exception().message);
      return CUDA_ERROR_LAUNCH_FAILED;
    }
  }
  return WARPSAN_REAL(cuGraphLaunch)(instance, stream);
}

}  // namespace warpsan::gpu
