// The ports and types of a graph's edges, between CUDA's form and ours.
#include "api/runtime/graphs.h"

namespace warpsan::runtime {

using cuda::Edge;

cudaGraphEdgeData data_of(Edge edge) {
  switch (edge) {
    case Edge::kOrdinary:
      break;
    case Edge::kProgrammatic:
      return {.from_port = cudaGraphKernelNodePortProgrammatic, .type = cudaGraphDependencyTypeProgrammatic};
    case Edge::kProgrammaticAtStart:
      return {.from_port = cudaGraphKernelNodePortLaunchCompletion,
              .type = cudaGraphDependencyTypeProgrammatic};
    case Edge::kLaunchCompletion:
      return {.from_port = cudaGraphKernelNodePortLaunchCompletion};
  }
  return {};
}

StatusOr<Edge> edge_of(const cudaGraphEdgeData& data) {
  for (const Edge edge :
       {Edge::kOrdinary, Edge::kProgrammatic, Edge::kProgrammaticAtStart, Edge::kLaunchCompletion}) {
    const cudaGraphEdgeData known = data_of(edge);
    if (data.from_port == known.from_port && data.to_port == known.to_port && data.type == known.type)
      return edge;
  }
  return refuse(Status::kInvalidValue);
}

StatusOr<cuda::Edges> edges_from(const cuda::Graphs& graphs, const std::vector<u64>& nodes,
                                 const cudaGraphEdgeData* data, Command::Kind to) {
  cuda::Edges edges;
  for (size_t i = 0; data != nullptr && i < nodes.size(); ++i) {
    const StatusOr<Edge> edge = edge_of(data[i]);
    if (!edge || !graphs.allows_edge(nodes[i], *edge, to)) return refuse(Status::kInvalidValue);
    cuda::set_edge(edges, nodes[i], *edge);
  }
  return edges;
}

Status give_edge_data(cudaGraphEdgeData* out, size_t count, const std::vector<Edge>& edges) {
  for (size_t i = 0; i < count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge::kOrdinary;
    if (out != nullptr) out[i] = data_of(edge);
    if (out == nullptr && edge != Edge::kOrdinary) return Status::kLossyQuery;
  }
  return Status::kSuccess;
}

}  // namespace warpsan::runtime
