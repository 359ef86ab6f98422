// Adding each kind of node to a graph, changing it there or in an executable, and reading it back.
#include "api/runtime/copies.h"
#include "api/runtime/graphs.h"
#include "module/module.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Node;
using Kind = Command::Kind;

namespace {

using CommandMaker = std::function<StatusOr<Command>(Context&)>;

cudaError_t add(cudaGraphNode_t* out, cudaGraph_t graph, const cudaGraphNode_t* dependencies, size_t count,
                const CommandMaker& make, const cudaGraphEdgeData* data = nullptr) {
  return with_context([&](Context& context) {
    if (out == nullptr) return Status::kInvalidValue;
    StatusOr<Command> command = make(context);
    if (!command) return command.error();
    cuda::Graphs& graphs = context.system().graphs();
    const std::vector<u64> nodes = numbers_of(dependencies, count);
    const StatusOr<cuda::Edges> edges = edges_from(graphs, nodes, data, command->kind);
    if (!edges) return edges.error();
    return give_pointer(out, graphs.add(number_of(graph), nodes, std::move(*command), *edges));
  });
}

Status replace(Context& context, u64 node, const CommandMaker& make) {
  StatusOr<Command> command = make(context);
  return command ? context.system().graphs().replace(node, std::move(*command)) : command.error();
}

cudaError_t change(cudaGraphNode_t node, const CommandMaker& make) {
  return with_context([&](Context& context) { return replace(context, number_of(node), make); });
}

cudaError_t change(cudaGraphExec_t executable, cudaGraphNode_t node, const CommandMaker& make) {
  return with_node_of(executable, node,
                      [&](Context& context, u64 own) { return replace(context, own, make); });
}

cudaError_t with_command(cudaGraphNode_t node, Kind kind, const Body<Command>& body) {
  return with_node(node, [&](Context&, Node& found) {
    return found.command.kind == kind ? body(found.command) : Status::kInvalidValue;
  });
}

// For a node that says no more than its `subject`.
template <typename Pointer>
cudaError_t read_subject(cudaGraphNode_t node, Kind kind, Pointer* out) {
  return with_command(node, kind, [&](Command& command) { return give_pointer(out, command.subject); });
}

CommandMaker kernel(const cudaKernelNodeParams* parameters) {
  return [=](Context& context) -> StatusOr<Command> {
    if (parameters == nullptr) return refuse(Status::kInvalidValue);
    const module::LaunchShape shape =
        shape_of(parameters->gridDim, parameters->blockDim, parameters->sharedMemBytes);
    return cuda::kernel_command(context,
                                {parameters->func, shape, parameters->kernelParams, parameters->extra});
  };
}

StatusOr<Command> copy_node(Context& context, const StatusOr<cuda::Copy>& copy) {
  if (!copy) return refuse(copy.error());
  return cuda::copy_command(context.system(), Call::here("a memcpy node"), *copy);
}

// The program reads back its own description, which may name arrays.
CommandMaker box(const cudaMemcpy3DParms* parameters) {
  return [=](Context& context) {
    StatusOr<Command> command = copy_node(context, copy_of_box(context, parameters));
    if (command) command->parameters = *parameters;
    return command;
  };
}

CommandMaker bytes(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return [=](Context& context) { return copy_node(context, copy_of_bytes(to, from, count, kind)); };
}

CommandMaker to_symbol(const void* symbol, const void* from, size_t count, size_t offset,
                       cudaMemcpyKind kind) {
  return [=](Context& context) {
    return copy_node(context, copy_to_symbol(context, symbol, from, count, offset, kind));
  };
}

CommandMaker from_symbol(void* to, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return [=](Context& context) {
    return copy_node(context, copy_from_symbol(context, to, symbol, count, offset, kind));
  };
}

CommandMaker filling(const cudaMemsetParams* parameters) {
  return [=](Context& context) {
    return fill_of(parameters).and_then([&](const cuda::Fill& fill) {
      return cuda::fill_command(context.system(), Call::here("a memset node"), fill);
    });
  };
}

CommandMaker host_function(const cudaHostNodeParams* parameters) {
  return [=](Context&) -> StatusOr<Command> {
    if (parameters == nullptr) return refuse(Status::kInvalidValue);
    return cuda::host_command(Call::here("a host node"), {parameters->fn, parameters->userData});
  };
}

CommandMaker child(cudaGraph_t graph) {
  return [=](Context&) { return Command{.kind = Kind::kChild, .subject = number_of(graph)}; };
}

CommandMaker nothing() {
  return [](Context&) { return Command{}; };
}

CommandMaker with_event(Kind kind, cudaEvent_t event) {
  return [=](Context& context) { return cuda::event_command(context.system(), kind, number_of(event)); };
}

CommandMaker allocating(size_t size, void** pointer) {
  return [=](Context& context) {
    StatusOr<Command> command =
        cuda::allocation_command(context.system(), Call::here("an allocation node"), size);
    if (command) *pointer = pointer_from<void*>(command->subject);
    return command;
  };
}

CommandMaker freeing(void* pointer) {
  return [=](Context&) { return cuda::free_command(Call::here("a free node"), number_of(pointer)); };
}

CommandMaker conditional(const cudaConditionalNodeParams& parameters) {
  return [=](Context&) -> StatusOr<Command> {
    const std::array<u32, 3> most_bodies{2, 1, ~0U};  // by type
    const u32 type = parameters.type;
    if (type >= most_bodies.size() || parameters.size == 0 || parameters.size > most_bodies[type])
      return refuse(Status::kInvalidValue);
    return Command{
        .kind = Kind::kConditional,
        .call = Call::here("a conditional node"),
        .subject = parameters.handle,
        .conditional = {static_cast<cuda::Conditional::Kind>(type), std::vector<u64>(parameters.size)}};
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
      return host_function(reinterpret_cast<const cudaHostNodeParams*>(&parameters->host));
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
        return refuse(context.system().report_unsupported("semaphore node, or change to a conditional node"));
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
    const auto launch = std::any_cast<cuda::KernelLaunch>(found.command.parameters);
    const auto [grid, block] = std::pair(launch.shape.grid, launch.shape.block);
    return give(pNodeParams, cudaKernelNodeParams{const_cast<void*>(launch.function),
                                                  {grid.x, grid.y, grid.z},
                                                  {block.x, block.y, block.z},
                                                  work->request.dynamic_shared_bytes,
                                                  found.arguments.data()});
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
  return with_command(node, Kind::kCopy, [&](Command& command) {
    const auto* given = std::any_cast<cudaMemcpy3DParms>(&command.parameters);
    return give(pNodeParams,
                given != nullptr ? *given : parameters_of(std::any_cast<cuda::Copy>(command.parameters)));
  });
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
  return with_command(node, Kind::kFill, [&](Command& command) {
    return give(pNodeParams, parameters_of(std::any_cast<cuda::Fill>(command.parameters)));
  });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                 const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                 const cudaHostNodeParams* pNodeParams) {
  return add(pGraphNode, graph, pDependencies, numDependencies, host_function(pNodeParams));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* pNodeParams) {
  return change(node, host_function(pNodeParams));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const cudaHostNodeParams* pNodeParams) {
  return change(hGraphExec, node, host_function(pNodeParams));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* pNodeParams) {
  return with_command(node, Kind::kHost, [&](Command& command) {
    const auto given = std::any_cast<cuda::HostFunction>(command.parameters);
    return give(pNodeParams, cudaHostNodeParams{given.function, given.data});
  });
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
  return read_subject(node, Kind::kRecord, event_out);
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
  return read_subject(node, Kind::kWait, event_out);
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
  return read_subject(node, Kind::kChild, pGraph);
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
  return with_command(node, Kind::kAllocate, [&](Command& command) {
    const cudaMemAllocNodeParams parameters{
        .poolProps = {.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice}},
        .bytesize = std::any_cast<u64>(command.parameters),
        .dptr = pointer_from<void*>(command.subject)};
    return give(params_out, parameters);
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                                    const cudaGraphNode_t* pDependencies, size_t numDependencies,
                                    void* dptr) {
  return add(pGraphNode, graph, pDependencies, numDependencies, freeing(dptr));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* dptr_out) {
  return read_subject(node, Kind::kFree, static_cast<void**>(dptr_out));
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t* pDependencies, const cudaGraphEdgeData* dependencyData,
                             size_t numDependencies, cudaGraphNodeParams* nodeParams) {
  if (nodeParams == nullptr || nodeParams->type != cudaGraphNodeTypeConditional)
    return add(pGraphNode, graph, pDependencies, numDependencies, any_kind(nodeParams), dependencyData);
  cudaConditionalNodeParams& parameters = nodeParams->conditional;
  const cudaError_t added =
      add(pGraphNode, graph, pDependencies, numDependencies, conditional(parameters), dependencyData);
  if (added != cudaSuccess) return added;
  return with_node(*pGraphNode, [&](Context&, Node& found) {
    return give(&parameters.phGraph_out,
                reinterpret_cast<cudaGraph_t*>(found.command.conditional.bodies.data()));
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* pHandle_out, cudaGraph_t graph,
                                             unsigned defaultLaunchValue, unsigned flags) {
  return with_context([&](Context& context) {
    if (pHandle_out == nullptr || flags > cudaGraphCondAssignDefault) return Status::kInvalidValue;
    const auto initial = flags == 0 ? std::nullopt : std::optional(defaultLaunchValue);
    const StatusOr<u64> condition = context.system().graphs().create_condition(
        context, Call::here("cudaGraphConditionalHandleCreate"), number_of(graph), initial);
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
