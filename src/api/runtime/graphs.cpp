// Whole graphs, their edges, and executables.
#include "api/runtime/graphs.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Graphs;
using cuda::Node;

namespace {

struct EdgeList {
  std::vector<u64> from;
  std::vector<u64> to;
  std::vector<cuda::Edge> kinds;

  void add(u64 source, u64 target, const Node& node) {
    from.push_back(source);
    to.push_back(target);
    kinds.push_back(cuda::edge_from(node.edges, source));
  }
};

// All of them, or those that leave one node.
StatusOr<EdgeList> edges_of(Graphs& graphs, u64 graph, std::optional<u64> source = std::nullopt) {
  return graphs.nodes_of(graph).map([&](const std::vector<u64>& nodes) {
    EdgeList edges;
    for (const u64 handle : nodes) {
      const Node& node = **graphs.find(handle);
      for (const u64 from : node.dependencies) {
        if (source.value_or(from) == from) edges.add(from, handle, node);
      }
    }
    return edges;
  });
}

Status give_edges(cudaGraphNode_t* out, cudaGraphEdgeData* data, size_t* count, const std::vector<u64>& nodes,
                  const std::vector<cuda::Edge>& kinds) {
  const Status status =
      out != nullptr && count != nullptr ? give_edge_data(data, *count, kinds) : Status::kSuccess;
  return status == Status::kSuccess ? give_list(out, count, nodes) : status;
}

cudaError_t change_edges(Status (Graphs::*change)(u64, u64, u64, cuda::Edge), cudaGraph_t graph,
                         const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         const cudaGraphEdgeData* data, size_t count) {
  return with_context([&](Context& context) {
    const EdgeList edges{numbers_of(from, count), numbers_of(to, count)};
    Status status = Status::kSuccess;
    for (size_t i = 0; i < count && status == Status::kSuccess; ++i) {
      const StatusOr<cuda::Edge> edge = edge_of(data != nullptr ? data[i] : cudaGraphEdgeData{});
      if (!edge) return edge.error();
      status = (context.system().graphs().*change)(number_of(graph), edges.from[i], edges.to[i], *edge);
    }
    return status;
  });
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* pGraph, unsigned flags) {
  return with_context([&](Context& context) {
    return flags == 0 ? give_pointer(pGraph, context.system().graphs().create()) : Status::kInvalidValue;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return with_context([&](Context& context) { return context.system().graphs().destroy(number_of(graph)); });
}

cudaError_t cudaGraphClone(cudaGraph_t* pGraphClone, cudaGraph_t originalGraph) {
  return with_context([&](Context& context) {
    return give_pointer(pGraphClone, context.system().graphs().clone(number_of(originalGraph)));
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* pNode, cudaGraphNode_t originalNode,
                                     cudaGraph_t clonedGraph) {
  return with_context([&](Context& context) {
    return give_pointer(
        pNode, context.system().graphs().find_in_clone(number_of(clonedGraph), number_of(originalNode)));
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* numNodes) {
  return with_context([&](Context& context) {
    const auto all = context.system().graphs().nodes_of(number_of(graph));
    return all ? give_list(nodes, numNodes, *all) : all.error();
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* pRootNodes, size_t* pNumRootNodes) {
  return with_context([&](Context& context) {
    auto roots = context.system().graphs().nodes_of(number_of(graph));
    if (!roots) return roots.error();
    std::erase_if(*roots,
                  [&](u64 node) { return !(*context.system().graphs().find(node))->dependencies.empty(); });
    return give_list(pRootNodes, pNumRootNodes, *roots);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* edgeData, size_t* numEdges) {
  return with_context([&](Context& context) {
    const StatusOr<EdgeList> edges = edges_of(context.system().graphs(), number_of(graph));
    if (!edges || numEdges == nullptr || (from == nullptr) != (to == nullptr)) return Status::kInvalidValue;
    size_t room = *numEdges;
    std::ignore = give_list(from, &room, edges->from);
    return give_edges(to, edgeData, numEdges, edges->to, edges->kinds);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* pDependencies,
                                         cudaGraphEdgeData* edgeData, size_t* pNumDependencies) {
  return with_node(node, [&](Context&, Node& found) {
    EdgeList edges;
    for (const u64 from : found.dependencies) edges.add(from, number_of(node), found);
    return give_edges(pDependencies, edgeData, pNumDependencies, edges.from, edges.kinds);
  });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* pDependentNodes,
                                           cudaGraphEdgeData* edgeData, size_t* pNumDependentNodes) {
  return with_node(node, [&](Context& context, Node& found) {
    const EdgeList edges = *edges_of(context.system().graphs(), found.graph, number_of(node));
    return give_edges(pDependentNodes, edgeData, pNumDependentNodes, edges.to, edges.kinds);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* edgeData,
                                     size_t numDependencies) {
  return change_edges(&Graphs::connect, graph, from, to, edgeData, numDependencies);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData* edgeData,
                                        size_t numDependencies) {
  return change_edges(&Graphs::disconnect, graph, from, to, edgeData, numDependencies);
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return with_context([&](Context& context) { return context.system().graphs().remove(number_of(node)); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return with_context([&](Context& context) {
    if (pGraphExec == nullptr) return Status::kInvalidValue;
    return give_pointer(pGraphExec, context.system().graphs().instantiate(number_of(graph), flags));
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo* resultInfo) {
  return with_context([&](Context& context) {
    if (resultInfo == nullptr) return Status::kInvalidValue;
    const auto updated = context.system().graphs().update(number_of(hGraphExec), number_of(hGraph));
    *resultInfo = {updated ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateError};
    const std::optional<Graphs::Mismatch> mismatch = updated.value_or(std::nullopt);
    if (!mismatch) return status_of(updated);
    *resultInfo = {mismatch->is_in_kind ? cudaGraphExecUpdateErrorNodeTypeChanged
                                        : cudaGraphExecUpdateErrorTopologyChanged,
                   pointer_from<cudaGraphNode_t>(mismatch->node)};
    return Status::kGraphUpdateFailure;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return with_context(
      [&](Context& context) { return context.system().graphs().destroy_executable(number_of(graphExec)); });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, unsigned isEnabled) {
  return with_node_of(hGraphExec, hNode, [&](Context& context, u64 node) {
    Node& found = **context.system().graphs().find(node);
    const Command::Kind kind = found.command.kind;
    const bool can_be_disabled =
        kind == Command::Kind::kKernel || kind == Command::Kind::kCopy || kind == Command::Kind::kFill;
    return can_be_disabled ? give(&found.is_enabled, isEnabled != 0) : Status::kInvalidValue;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode, unsigned* isEnabled) {
  return with_node_of(hGraphExec, hNode, [&](Context& context, u64 node) {
    return give(isEnabled, (*context.system().graphs().find(node))->is_enabled);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return remember(mode == nullptr ? Status::kInvalidValue : give(mode, cuda::exchange_capture_mode(*mode)));
}
