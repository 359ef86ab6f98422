// Adding each kind of node to a graph, changing it there or in an executable, and reading it back.
#include "api/runtime/graphs.h"
#include "api/runtime/streams.h"
#include "module/module.h"

using namespace warpsan;
using namespace warpsan::cudart;
using cuda::Node;
using Kind = Command::Kind;

namespace {

cudaError_t add(cudaGraphNode_t* out, cudaGraph_t graph, const cudaGraphNode_t* dependencies, size_t count,
                const CommandMaker& make) {
  return call([&](Context& context) {
    if (out == nullptr) return Status::kInvalidValue;
    return give_pointer(out, make(context).and_then([&](Command&& command) {
      return context.graphs().add(number_of(graph), numbers_of(dependencies, count), std::move(command));
    }));
  });
}

Status replace(Context& context, u64 node, const CommandMaker& make) {
  StatusOr<Command> command = make(context);
  return command ? context.graphs().replace(node, std::move(*command)) : command.error();
}

cudaError_t change(cudaGraphNode_t node, const CommandMaker& make) {
  return call([&](Context& context) { return replace(context, number_of(node), make); });
}

cudaError_t change(cudaGraphExec_t executable, cudaGraphNode_t node, const CommandMaker& make) {
  return with_node_of(executable, node,
                      [&](Context& context, u64 own) { return replace(context, own, make); });
}

template <typename Parameters>
cudaError_t read_back(cudaGraphNode_t node, Parameters* out) {
  return with_node(node, [&](Context&, Node& found) {
    const auto* parameters = std::any_cast<Parameters>(&found.command.parameters);
    return parameters == nullptr ? Status::kInvalidValue : give(out, *parameters);
  });
}

constexpr const char* kCopyName = "a memcpy node";

CommandMaker kernel(const cudaKernelNodeParams* parameters) {
  return [=](Context& context) { return kernel_command(context, parameters); };
}

CommandMaker box(const cudaMemcpy3DParms* parameters) {
  return [=](Context& context) {
    StatusOr<Command> command = copy_command(context, kCopyName, copy_of_box(context, parameters));
    if (command) command->parameters = *parameters;
    return command;
  };
}

CommandMaker bytes(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return [=](Context& context) {
    return copy_command(context, kCopyName, copy_of_bytes(to, from, count, kind));
  };
}

CommandMaker to_symbol(const void* symbol, const void* from, size_t count, size_t offset,
                       cudaMemcpyKind kind) {
  return [=](Context& context) {
    return copy_command(context, kCopyName, copy_to_symbol(context, symbol, from, count, offset, kind));
  };
}

CommandMaker from_symbol(void* to, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return [=](Context& context) {
    return copy_command(context, kCopyName, copy_from_symbol(context, to, symbol, count, offset, kind));
  };
}

CommandMaker filling(const cudaMemsetParams* parameters) {
  return [=](Context& context) { return fill_command(context, "a memset node", fill_of(parameters)); };
}

CommandMaker host(const cudaHostNodeParams* parameters) {
  return [=](Context&) { return host_command("a host node", parameters); };
}

CommandMaker child(cudaGraph_t graph) {
  return [=](Context&) { return Command{.kind = Kind::kChild, .subject = number_of(graph)}; };
}

CommandMaker nothing() {
  return [](Context&) { return Command{}; };
}

CommandMaker with_event(Kind kind, cudaEvent_t event) {
  return [=](Context& context) { return event_command(context, kind, event); };
}

CommandMaker allocating(size_t size, void** pointer) {
  return [=](Context& context) {
    StatusOr<Command> command = allocation_command(context, "an allocation node", size);
    if (command) *pointer = pointer_from<void*>(command->subject);
    return command;
  };
}

CommandMaker freeing(void* pointer) {
  return [=](Context&) { return free_command("a free node", pointer); };
}

CommandMaker conditional(const cudaConditionalNodeParams& parameters) {
  return [=](Context&) -> StatusOr<Command> {
    const std::array<u32, 3> most_bodies{2, 1, ~0U};  // by type
    const u32 type = parameters.type;
    if (type >= most_bodies.size() || parameters.size == 0 || parameters.size > most_bodies[type])
      return cuda::refuse(Status::kInvalidValue);
    return Command{.kind = Kind::kConditional,
                   .call = from_here("a conditional node"),
                   .subject = parameters.handle,
                   .choice = {static_cast<cuda::Choice::Kind>(type), std::vector<u64>(parameters.size)}};
  };
}

// The tagged forms begin with the fields of the plain ones.
CommandMaker any_kind(cudaGraphNodeParams* parameters) {
  if (parameters == nullptr) return kernel(nullptr);
  switch (parameters->type) {
    case cudaGraphNodeTypeKernel:
      return kernel(reinterpret_cast<const cudaKernelNodeParams*>(&parameters->kernel));
    case cudaGraphNodeTypeMemcpy:
      return box(&parameters->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return filling(reinterpret_cast<const cudaMemsetParams*>(&parameters->memset));
    case cudaGraphNodeTypeHost:
      return host(reinterpret_cast<const cudaHostNodeParams*>(&parameters->host));
    case cudaGraphNodeTypeGraph:
      return child(parameters->graph.graph);
    case cudaGraphNodeTypeEmpty:
      return nothing();
    case cudaGraphNodeTypeWaitEvent:
      return with_event(Kind::kWait, parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return with_event(Kind::kRecord, parameters->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
      return allocating(parameters->alloc.bytesize, &parameters->alloc.dptr);
    case cudaGraphNodeTypeMemFree:
      return freeing(parameters->free.dptr);
    default:
      return [](Context& context) {
        return cuda::refuse(context.report_unsupported("semaphore node, or change to a conditional node"));
      };
  }
}

}  // namespace

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                   const cudaKernelNodeParams* pNodeParams) {
  return add(pGraphNode, graph, pDependencies, numDependencies, kernel(pNodeParams));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* pNodeParams) {
  return change(node, kernel(pNodeParams));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* pNodeParams) {
  return change(hGraphExec, node, kernel(pNodeParams));
}

// The arguments that it points to are the node's own copies.
cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* pNodeParams) {
  return with_node(node, [&](Context&, Node& found) {
    auto* work = std::get_if<cuda::KernelWork>(&found.command.work);
    if (work == nullptr) return Status::kInvalidValue;
    found.arguments.clear();
    for (const auto& parameter : work->request.kernel->signature.parameters) {
      found.arguments.push_back(&work->request.parameters[parameter.offset]);
    }
    auto parameters = std::any_cast<cudaKernelNodeParams>(found.command.parameters);
    parameters.kernelParams = found.arguments.data();
    parameters.extra = nullptr;
    return give(pNodeParams, parameters);
  });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                   const cudaMemcpy3DParms* pCopyParams) {
  return add(pGraphNode, graph, pDependencies, numDependencies, box(pCopyParams));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* pNodeParams) {
  return change(node, box(pNodeParams));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* pNodeParams) {
  return change(hGraphExec, node, box(pNodeParams));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* pNodeParams) {
  return read_back(node, pNodeParams);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                   const cudaMemsetParams* pMemsetParams) {
  return add(pGraphNode, graph, pDependencies, numDependencies, filling(pMemsetParams));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* pNodeParams) {
  return change(node, filling(pNodeParams));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const cudaMemsetParams* pNodeParams) {
  return change(hGraphExec, node, filling(pNodeParams));
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* pNodeParams) {
  return read_back(node, pNodeParams);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                 const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                 const cudaHostNodeParams* pNodeParams) {
  return add(pGraphNode, graph, pDependencies, numDependencies, host(pNodeParams));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* pNodeParams) {
  return change(node, host(pNodeParams));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const cudaHostNodeParams* pNodeParams) {
  return change(hGraphExec, node, host(pNodeParams));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* pNodeParams) {
  return read_back(node, pNodeParams);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t* pDependencies, size_t numDependencies, void* dst,
                                     const void* src, size_t count, cudaMemcpyKind kind) {
  return add(pGraphNode, graph, pDependencies, numDependencies, bytes(dst, src, count, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* dst, const void* src, size_t count,
                                           cudaMemcpyKind kind) {
  return change(node, bytes(dst, src, count, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, void* dst,
                                               const void* src, size_t count, cudaMemcpyKind kind) {
  return change(hGraphExec, node, bytes(dst, src, count, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                           const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                           const void* symbol, const void* src, size_t count, size_t offset,
                                           cudaMemcpyKind kind) {
  return add(pGraphNode, graph, pDependencies, numDependencies, to_symbol(symbol, src, count, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* src,
                                                 size_t count, size_t offset, cudaMemcpyKind kind) {
  return change(node, to_symbol(symbol, src, count, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                     const void* symbol, const void* src, size_t count,
                                                     size_t offset, cudaMemcpyKind kind) {
  return change(hGraphExec, node, to_symbol(symbol, src, count, offset, kind));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                             const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                             void* dst, const void* symbol, size_t count, size_t offset,
                                             cudaMemcpyKind kind) {
  return add(pGraphNode, graph, pDependencies, numDependencies,
             from_symbol(dst, symbol, count, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* dst, const void* symbol,
                                                   size_t count, size_t offset, cudaMemcpyKind kind) {
  return change(node, from_symbol(dst, symbol, count, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                       void* dst, const void* symbol, size_t count,
                                                       size_t offset, cudaMemcpyKind kind) {
  return change(hGraphExec, node, from_symbol(dst, symbol, count, offset, kind));
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                        const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                        cudaEvent_t event) {
  return add(pGraphNode, graph, pDependencies, numDependencies, with_event(Kind::kRecord, event));
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return change(node, with_event(Kind::kRecord, event));
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                                 cudaEvent_t event) {
  return change(hGraphExec, hNode, with_event(Kind::kRecord, event));
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event_out) {
  return read_back(node, event_out);
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                      const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                      cudaEvent_t event) {
  return add(pGraphNode, graph, pDependencies, numDependencies, with_event(Kind::kWait, event));
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return change(node, with_event(Kind::kWait, event));
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                               cudaEvent_t event) {
  return change(hGraphExec, hNode, with_event(Kind::kWait, event));
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event_out) {
  return read_back(node, event_out);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                       const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                       cudaGraph_t childGraph) {
  return add(pGraphNode, graph, pDependencies, numDependencies, child(childGraph));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
  return change(hGraphExec, node, child(childGraph));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* pGraph) {
  return with_node(node, [&](Context&, Node& found) {
    return found.command.kind == Kind::kChild ? give_pointer(pGraph, found.command.subject)
                                              : Status::kInvalidValue;
  });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                  const cudaGraphNode_t* pDependencies, size_t numDependencies) {
  return add(pGraphNode, graph, pDependencies, numDependencies, nothing());
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                     const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                     cudaMemAllocNodeParams* nodeParams) {
  if (nodeParams == nullptr) return remember(Status::kInvalidValue);
  return add(pGraphNode, graph, pDependencies, numDependencies,
             allocating(nodeParams->bytesize, &nodeParams->dptr));
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, cudaMemAllocNodeParams* params_out) {
  return read_back(node, params_out);
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                    const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                    void* dptr) {
  return add(pGraphNode, graph, pDependencies, numDependencies, freeing(dptr));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* dptr_out) {
  return read_back(node, static_cast<void**>(dptr_out));
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t* pDependencies, const cudaGraphEdgeData* dependencyData,
                             size_t numDependencies, cudaGraphNodeParams* nodeParams) {
  if (!are_plain(dependencyData, numDependencies)) return call(refuse_edges);
  if (nodeParams == nullptr || nodeParams->type != cudaGraphNodeTypeConditional)
    return add(pGraphNode, graph, pDependencies, numDependencies, any_kind(nodeParams));
  cudaConditionalNodeParams& parameters = nodeParams->conditional;
  const cudaError_t added = add(pGraphNode, graph, pDependencies, numDependencies, conditional(parameters));
  if (added != cudaSuccess) return added;
  return with_node(*pGraphNode, [&](Context&, Node& found) {
    return give(&parameters.phGraph_out, reinterpret_cast<cudaGraph_t*>(found.command.choice.bodies.data()));
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* pHandle_out, cudaGraph_t graph,
                                             unsigned defaultLaunchValue, unsigned flags) {
  return call([&](Context& context) {
    if (pHandle_out == nullptr || flags > cudaGraphCondAssignDefault) return Status::kInvalidValue;
    const auto initial = flags == 0 ? std::nullopt : std::optional(defaultLaunchValue);
    const StatusOr<u64> condition = context.graphs().create_condition(
        from_here("cudaGraphConditionalHandleCreate"), number_of(graph), initial);
    return condition ? give(pHandle_out, *condition) : condition.error();
  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* nodeParams) {
  return change(node, any_kind(nodeParams));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       cudaGraphNodeParams* nodeParams) {
  return change(graphExec, node, any_kind(nodeParams));
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* pType) {
  return with_node(node, [&](Context&, Node& found) { return give(pType, found.command.kind); });
}
