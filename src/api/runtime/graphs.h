// What the calls on graphs share.
#pragma once

#include <algorithm>
#include <span>

#include "api/runtime/api.h"

namespace warpsan::runtime {

// Whether each edge simply waits for its node to end.
inline bool are_plain(const cudaGraphEdgeData* edges, size_t count) {
  return std::ranges::all_of(std::span(edges, edges == nullptr ? 0 : count),
                             [](const cudaGraphEdgeData& edge) {
                               return edge.from_port == 0 && edge.to_port == 0 && edge.type == 0;
                             });
}

inline Status refuse_edges(Context& context) {
  return context.system().report_unsupported("graph edge with a port or a type", {"pass no edge data"});
}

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
