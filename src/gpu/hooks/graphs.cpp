// Instances of graphs, and their updates.
#include "gpu/hooks/hooks.h"

using namespace warpsan::gpu;

namespace {

CUresult follow(CUresult result, CUgraphExec instance, CUgraphNode node,
                const std::function<CUresult(CUgraphNode)>& change) {
  return after(result, [&](Session& session) { session.graphs.update(instance, node, change); });
}

}  // namespace

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long flags) {
  return after(WARPSAN_REAL(cuGraphInstantiateWithFlags)(phGraphExec, hGraph, flags),
               [&](Session& session) { session.graphs.add(*phGraphExec, hGraph); });
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* instantiateParams) {
  return after(WARPSAN_REAL(cuGraphInstantiateWithParams)(phGraphExec, hGraph, instantiateParams),
               [&](Session& session) { session.graphs.add(*phGraphExec, hGraph); });
}

WARPSAN_HOOK cuGraphInstantiateWithParams_ptsz(CUgraphExec* instance, CUgraph graph,
                                               CUDA_GRAPH_INSTANTIATE_PARAMS* options) {
  return after(WARPSAN_REAL(cuGraphInstantiateWithParams_ptsz)(instance, graph, options),
               [&](Session& session) { session.graphs.add(*instance, graph); });
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph, CUgraphExecUpdateResultInfo* resultInfo) {
  return after(WARPSAN_REAL(cuGraphExecUpdate)(hGraphExec, hGraph, resultInfo),
               [&](Session& session) { session.graphs.add(hGraphExec, hGraph); });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  Session::Access()->graphs.remove(hGraphExec);
  return WARPSAN_REAL(cuGraphExecDestroy)(hGraphExec);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  if (is_capturing(hStream)) return WARPSAN_REAL(cuGraphLaunch)(hGraphExec, hStream);
  return Session::Access()->graphs.launch(hGraphExec, hStream);
}

WARPSAN_HOOK cuGraphLaunch_ptsz(CUgraphExec instance, CUstream stream) {
  return cuGraphLaunch(instance, per_thread(stream));
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
  return after(WARPSAN_REAL(cuGraphNodeSetEnabled)(hGraphExec, hNode, isEnabled),
               [&](Session& session) { session.graphs.enable(hGraphExec, hNode, isEnabled != 0); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraphNodeParams* nodeParams) {
  return follow(WARPSAN_REAL(cuGraphExecNodeSetParams)(hGraphExec, hNode, nodeParams), hGraphExec, hNode,
                [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphNodeSetParams)(clone, nodeParams); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS* nodeParams) {
  return follow(
      WARPSAN_REAL(cuGraphExecKernelNodeSetParams)(hGraphExec, hNode, nodeParams), hGraphExec, hNode,
      [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphKernelNodeSetParams)(clone, nodeParams); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMCPY3D* copyParams, CUcontext ctx) {
  return follow(
      WARPSAN_REAL(cuGraphExecMemcpyNodeSetParams)(hGraphExec, hNode, copyParams, ctx), hGraphExec, hNode,
      [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphMemcpyNodeSetParams)(clone, copyParams); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMSET_NODE_PARAMS* memsetParams, CUcontext ctx) {
  return follow(
      WARPSAN_REAL(cuGraphExecMemsetNodeSetParams)(hGraphExec, hNode, memsetParams, ctx), hGraphExec, hNode,
      [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphMemsetNodeSetParams)(clone, memsetParams); });
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                      const CUDA_HOST_NODE_PARAMS* nodeParams) {
  return follow(WARPSAN_REAL(cuGraphExecHostNodeSetParams)(hGraphExec, hNode, nodeParams), hGraphExec, hNode,
                [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphHostNodeSetParams)(clone, nodeParams); });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
  return follow(
      WARPSAN_REAL(cuGraphExecEventRecordNodeSetEvent)(hGraphExec, hNode, event), hGraphExec, hNode,
      [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphEventRecordNodeSetEvent)(clone, event); });
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
  return follow(WARPSAN_REAL(cuGraphExecEventWaitNodeSetEvent)(hGraphExec, hNode, event), hGraphExec, hNode,
                [&](CUgraphNode clone) { return WARPSAN_REAL(cuGraphEventWaitNodeSetEvent)(clone, event); });
}

// A graph's own node has no such call, so the copy cannot follow.
CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraph childGraph) {
  return follow(WARPSAN_REAL(cuGraphExecChildGraphNodeSetParams)(hGraphExec, hNode, childGraph), hGraphExec,
                hNode, [](CUgraphNode) { return CUDA_ERROR_NOT_SUPPORTED; });
}
