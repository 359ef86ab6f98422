// Capturing a stream into a graph, and launching a graph into a stream.
#include "api/common/default_stream.h"
#include "api/runtime/graphs.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

// What comes next is not known yet, so any edge that a kernel could have is allowed.
StatusOr<cuda::Captures::Position> position_after(System& system, u64 graph, const cudaGraphNode_t* nodes,
                                                  const cudaGraphEdgeData* data, size_t count) {
  const std::vector<u64> handles = numbers_of(nodes, count);
  return edges_from(system.graphs(), handles, data, Command::Kind::kKernel)
      .map([&](const cuda::Edges& edges) {
        return cuda::Captures::Position{graph, handles, edges};
      });
}

}  // namespace

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData* dependencyData, size_t numDependencies,
                                          cudaStreamCaptureMode mode) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    const auto position =
        position_after(found.system(), number_of(graph), dependencies, dependencyData, numDependencies);
    return position ? found.system().captures().begin(found, mode, *position) : position.error();
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return cudaStreamBeginCaptureToGraph(stream, nullptr, nullptr, nullptr, 0, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    const StatusOr<u64> graph = found.system().captures().end(found);
    if (pGraph != nullptr) *pGraph = pointer_from<cudaGraph_t>(graph.value_or(0));
    return status_of(graph);
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t* graph_out,
                                     const cudaGraphNode_t** dependencies_out,
                                     const cudaGraphEdgeData** edgeData_out, size_t* numDependencies_out) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    cuda::Captures& captures = found.system().captures();
    const StatusOr<cuda::CaptureStatus> status = captures.status_of_capture(found);
    if (status != cuda::CaptureStatus::kActive) return give(captureStatus_out, status);
    const cuda::Captures::Position* position = captures.position_of(found);
    thread_local std::vector<cudaGraphEdgeData> edges;
    if (dependencies_out != nullptr && edgeData_out == nullptr && !position->edges.empty())
      return Status::kLossyQuery;
    edges.clear();
    for (const u64 node : position->nodes) edges.push_back(data_of(cuda::edge_from(position->edges, node)));
    // Each of these is optional.
    std::ignore = give(id_out, position->graph);
    std::ignore = give_pointer(graph_out, position->graph);
    std::ignore = give(dependencies_out, reinterpret_cast<const cudaGraphNode_t*>(position->nodes.data()));
    std::ignore = give(edgeData_out, edges.data());
    std::ignore = give(numDependencies_out, position->nodes.size());
    return give(captureStatus_out, cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return cudaStreamGetCaptureInfo(stream, pCaptureStatus);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData* dependencyData,
                                                size_t numDependencies, unsigned flags) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    const auto position = position_after(found.system(), 0, dependencies, dependencyData, numDependencies);
    if (!position) return position.error();
    return found.system().captures().update_position(found, *position,
                                                     flags == cudaStreamSetCaptureDependencies);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return with_stream(handle_of(stream),
                     [&](const Stream& found) { return cuda::launch_graph(found, number_of(graphExec)); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return with_stream(handle_of(stream),
                     [&](const Stream& found) { return cuda::upload_graph(found, number_of(graphExec)); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* instantiateParams) {
  if (instantiateParams == nullptr) return remember(Status::kInvalidValue);
  const cudaError_t error = cudaGraphInstantiate(
      pGraphExec, graph, instantiateParams->flags & ~u64{cudaGraphInstantiateFlagUpload});
  instantiateParams->errNode_out = nullptr;
  instantiateParams->result_out =
      error == cudaSuccess ? cudaGraphInstantiateSuccess : cudaGraphInstantiateError;
  return error;
}
