// What the calls on graphs share.
#pragma once

#include <vector>

#include "api/runtime/api.h"

namespace warpsan::runtime {

// Fails on a combination of ports and type that CUDA does not have.
StatusOr<cuda::Edge> edge_of(const cudaGraphEdgeData& data);
cudaGraphEdgeData data_of(cuda::Edge edge);
// The edges from these nodes to one of that kind. `data` may be null.
StatusOr<cuda::Edges> edges_from(const cuda::Graphs& graphs, const std::vector<u64>& nodes,
                                 const cudaGraphEdgeData* data, Command::Kind to);
// Gives the data of as many edges as `count` has room for. Without an array for it, only ordinary edges can
// be listed.
Status give_edge_data(cudaGraphEdgeData* out, size_t count, const std::vector<cuda::Edge>& edges);

inline cudaError_t with_node(cudaGraphNode_t node, const std::function<Status(Context&, cuda::Node&)>& body) {
  return with_context([&](Context& context) {
    const auto found = context.system().graphs().find(number_of(node));
    return found ? body(context, **found) : found.error();
  });
}

// For an executable's copy of the node.
inline cudaError_t with_node_of(cudaGraphExec_t executable, cudaGraphNode_t node,
                                const std::function<Status(Context&, u64)>& body) {
  return with_context([&](Context& context) {
    const auto found = context.system().graphs().find_in_clone(number_of(executable), number_of(node));
    return found ? body(context, *found) : found.error();
  });
}

}  // namespace warpsan::runtime
