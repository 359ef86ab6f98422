// Graphs, built by hand and captured.
#include "scenario.h"

constexpr int kCount = 32;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }
__global__ void sum(int* out, const int* a, const int* b) {
  out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

static int* zeros() {
  int* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, kBytes));
  EXPECT_OK(cudaMemset(data, 0, kBytes));
  return data;
}

static int last_of(const int* data) {
  int value = 0;
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaMemcpy(&value, data + kCount - 1, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreate(&stream));
  return stream;
}

static cudaGraph_t new_graph() {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

static cudaGraphNode_t add_node(cudaGraph_t graph, std::initializer_list<cudaGraphNode_t> after, int* data,
                                int amount) {
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(add), 1, kCount, 0, arguments, nullptr};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddKernelNode(&node, graph, after.begin(), after.size(), &parameters));
  return node;
}

static void every_kind_of_node() {
  int* data = zeros();
  static int *copied, seen;
  EXPECT_OK(cudaMallocHost(&copied, kBytes));
  cudaGraph_t graph = new_graph(), child = new_graph();
  cudaGraphNode_t fill, nested, empty, copy, host, record;
  const cudaMemsetParams pattern{data, 0, 0x10002, sizeof(int), kCount, 1};
  EXPECT_OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &pattern));
  add_node(child, {add_node(child, {}, data, 1)}, data, 2);
  EXPECT_OK(cudaGraphAddChildGraphNode(&nested, graph, &fill, 1, child));
  EXPECT_OK(cudaGraphDestroy(child));
  EXPECT_OK(cudaGraphAddEmptyNode(&empty, graph, &nested, 1));
  EXPECT_OK(cudaGraphAddMemcpyNode1D(&copy, graph, &empty, 1, copied, data, kBytes, cudaMemcpyDeviceToHost));
  const cudaHostNodeParams look{[](void*) { seen += copied[kCount - 1]; }, nullptr};
  EXPECT_OK(cudaGraphAddHostNode(&host, graph, &copy, 1, &look));
  cudaEvent_t done;
  EXPECT_OK(cudaEventCreate(&done));
  EXPECT_OK(cudaGraphAddEventRecordNode(&record, graph, &host, 1, done));

  cudaGraphExec_t executable = instantiate(graph);
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_OK(cudaGraphLaunch(executable, new_stream()));
  EXPECT_OK(cudaGraphLaunch(executable, new_stream()));  // waits for the first launch
  EXPECT_OK(cudaEventSynchronize(done));
  EXPECT(seen == 2 * 0x10005);
}

static void inspection() {
  int* data = zeros();
  cudaGraph_t graph = new_graph(), clone;
  const cudaGraphNode_t second = add_node(graph, {}, data, 2), first = add_node(graph, {}, data, 1);
  EXPECT_OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  cudaGraphNode_t nodes[3], from, to;
  size_t count = 3;
  EXPECT_OK(cudaGraphGetRootNodes(graph, nodes, &count));
  EXPECT(count == 1 && nodes[0] == first && nodes[1] == nullptr);
  EXPECT_OK(cudaGraphGetEdges(graph, &from, &to, nullptr, &count));
  EXPECT(count == 1 && from == first && to == second);

  EXPECT_OK(cudaGraphClone(&clone, graph));
  EXPECT_OK(cudaGraphNodeFindInClone(&to, second, clone));
  cudaKernelNodeParams parameters;
  EXPECT_OK(cudaGraphKernelNodeGetParams(to, &parameters));
  EXPECT(parameters.blockDim.x == kCount && *static_cast<int*>(parameters.kernelParams[1]) == 2);
  EXPECT_OK(cudaGraphDestroyNode(to));
  EXPECT_OK(cudaGraphLaunch(instantiate(clone), nullptr));
  EXPECT(last_of(data) == 1);

  cudaGraphExec_t executable;
  EXPECT_OK(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
  EXPECT(cudaGraphInstantiate(&executable, graph) == cudaErrorInvalidValue);
}

static void updates() {
  int *data = zeros(), amount = 10;
  cudaGraph_t graph = new_graph(), other = new_graph();
  const cudaGraphNode_t node = add_node(graph, {}, data, 1);
  cudaGraphExec_t executable = instantiate(graph);
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(add), 1, kCount, 0, arguments, nullptr};
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));

  cudaGraphExecUpdateResultInfo result;
  const cudaGraphNode_t larger = add_node(other, {}, data, 100);
  EXPECT_OK(cudaGraphExecUpdate(executable, other, &result));
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  add_node(other, {larger}, data, 1000);
  EXPECT(cudaGraphExecUpdate(executable, other, &result) == cudaErrorGraphExecUpdateFailure);
  EXPECT(result.result == cudaGraphExecUpdateErrorTopologyChanged);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, node, 0));
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(last_of(data) == 110);
}

static void capture_with_fork_and_join() {
  int *a = zeros(), *b = zeros(), *out = zeros();
  cudaStream_t origin = new_stream(), side = new_stream();
  cudaEvent_t event;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemsetAsync(b, 0, kBytes, origin));
  EXPECT_OK(cudaEventRecord(event, origin));
  EXPECT_OK(cudaStreamWaitEvent(side, event));
  add<<<1, kCount, 0, origin>>>(a, 1);
  add<<<1, kCount, 0, side>>>(b, 10);
  cudaStreamCaptureStatus status;
  EXPECT_OK(cudaStreamIsCapturing(side, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  EXPECT_OK(cudaEventRecord(event, side));
  EXPECT_OK(cudaStreamWaitEvent(origin, event));
  sum<<<1, kCount, 0, origin>>>(out, a, b);
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamEndCapture(origin, &graph));
  EXPECT(last_of(a) == 0);

  size_t nodes = 0;
  EXPECT_OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 4);
  cudaGraphExec_t executable = instantiate(graph);
  for (int launch = 0; launch < 3; ++launch) EXPECT_OK(cudaGraphLaunch(executable, side));
  EXPECT(last_of(out) == 13);
}

static void capture_errors() {
  int* data = zeros();
  add<<<1, kCount>>>(data, 1);
  cudaStream_t origin = new_stream(), side = new_stream();
  cudaEvent_t event;
  cudaGraph_t graph;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal) ==
         cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorIllegalState);

  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(origin) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaMemsetAsync(data, 0, kBytes, origin) == cudaErrorStreamCaptureInvalidated);
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureInvalidated);

  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  EXPECT(cudaMemsetAsync(data, 0, kBytes, cudaStreamLegacy) == cudaErrorStreamCaptureImplicit);
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureInvalidated);

  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaEventRecord(event, origin));
  EXPECT_OK(cudaStreamWaitEvent(side, event));
  EXPECT_OK(cudaMemsetAsync(data, 0, kBytes, side));
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureUnjoined);
}

static void capture_with_short_lived_streams() {
  int* data[] = {zeros(), zeros()};
  cudaStream_t origin = new_stream();
  cudaEvent_t fork, joins[2];
  EXPECT_OK(cudaEventCreate(&fork));
  EXPECT_OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
  EXPECT_OK(cudaEventRecord(fork, origin));
  for (int i = 0; i < 2; ++i) {
    cudaStream_t side = new_stream();
    EXPECT_OK(cudaStreamWaitEvent(side, fork));
    add<<<1, kCount, 0, side>>>(data[i], 1);
    EXPECT_OK(cudaEventCreate(&joins[i]));
    EXPECT_OK(cudaEventRecord(joins[i], side));
    EXPECT_OK(cudaStreamDestroy(side));
  }
  for (cudaEvent_t join : joins) EXPECT_OK(cudaStreamWaitEvent(origin, join));
  cudaGraph_t graph;
  size_t roots = 0;
  EXPECT_OK(cudaStreamEndCapture(origin, &graph));
  EXPECT_OK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  EXPECT(roots == 2);
  EXPECT_OK(cudaGraphLaunch(instantiate(graph), origin));
}

// Traps unless the launch is cooperative, which gives it an address in this register.
__global__ void needs_cooperation() {
  unsigned workspace;
  asm("mov.u32 %0, %%envreg1;" : "=r"(workspace));
  if (workspace == 0) __trap();
}

static void cooperative_node_stays_so() {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaLaunchCooperativeKernel(needs_cooperation, 1, 1, nullptr, 0, stream));
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphNode_t node;
  cudaKernelNodeParams parameters;
  size_t count = 1;
  EXPECT_OK(cudaGraphGetNodes(graph, &node, &count));
  EXPECT_OK(cudaGraphKernelNodeGetParams(node, &parameters));
  EXPECT_OK(cudaGraphKernelNodeSetParams(node, &parameters));
  EXPECT_OK(cudaGraphLaunch(instantiate(graph), stream));
  EXPECT_OK(cudaDeviceSynchronize());
}

static void failed_launch_leaves_the_stream_in_order() {
  int *data = zeros(), *kept = nullptr;
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, kCount, 0, stream>>>(data, 1);
  EXPECT_OK(cudaMallocAsync(&kept, kBytes, stream));
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = instantiate(graph);
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT(cudaGraphLaunch(executable, stream) == cudaErrorInvalidValue);
  add<<<1, kCount, 0, stream>>>(data, 1);
}

static void allocation_in_a_graph() {
  int *out = zeros(), *scratch = nullptr, *kept = nullptr;
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMallocAsync(&scratch, kBytes, stream));
  EXPECT_OK(cudaMallocAsync(&kept, kBytes, stream));
  EXPECT_OK(cudaMemsetAsync(scratch, 1, kBytes, stream));
  sum<<<1, kCount, 0, stream>>>(kept, out, scratch);
  EXPECT_OK(cudaMemcpyAsync(out, kept, kBytes, cudaMemcpyDeviceToDevice, stream));
  EXPECT_OK(cudaFreeAsync(scratch, stream));
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT(last_of(kept) == 0x02020202);
  EXPECT_OK(cudaFree(kept));
}

__global__ void choose(cudaGraphConditionalHandle handle, const int* value) {
  cudaGraphSetConditional(handle, *value);
}

static cudaGraphNode_t choose_node(cudaGraph_t graph, cudaGraphNode_t after,
                                   cudaGraphConditionalHandle handle, int* value) {
  void* arguments[] = {&handle, &value};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(choose), 1, 1, 0, arguments, nullptr};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddKernelNode(&node, graph, &after, 1, &parameters));
  return node;
}

// Returns the bodies. `last` is the node that it follows, and then the new one.
static cudaGraph_t* conditional_node(cudaGraph_t graph, cudaGraphNode_t& last,
                                     cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                                     unsigned bodies) {
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = handle;
  parameters.conditional.type = type;
  parameters.conditional.size = bodies;
  const cudaGraphNode_t after = last;
  EXPECT_OK(cudaGraphAddNode(&last, graph, &after, nullptr, 1, &parameters));
  return parameters.conditional.phGraph_out;
}

// Body i adds 10 to the power i. The value is 0, 1, 2 and 3 in turn.
static int sum_of_choices(cudaGraphConditionalNodeType type, unsigned count) {
  int *value = zeros(), *total = zeros();
  cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handle;
  EXPECT_OK(cudaGraphConditionalHandleCreate(&handle, graph));
  cudaGraphNode_t last = choose_node(graph, add_node(graph, {}, total, 0), handle, value);
  cudaGraph_t* bodies = conditional_node(graph, last, handle, type, count);
  for (unsigned i = 0, amount = 1; i < count; ++i, amount *= 10) add_node(bodies[i], {}, total, amount);
  add_node(graph, {last}, value, 1);
  cudaGraphExec_t executable = instantiate(graph);
  for (int launch = 0; launch < 4; ++launch) EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  return last_of(total);
}

static void conditional_choices() {
  EXPECT(sum_of_choices(cudaGraphCondTypeIf, 1) == 3);
  EXPECT(sum_of_choices(cudaGraphCondTypeIf, 2) == 13);
  EXPECT(sum_of_choices(cudaGraphCondTypeSwitch, 3) == 111);
}

// The loop counts down from 3, and only the handle's default lets the second launch enter it.
static void conditional_loop() {
  int *left = zeros(), *total = zeros();
  cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handle;
  EXPECT_OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t last = add_node(graph, {}, left, 3);
  cudaGraph_t body = *conditional_node(graph, last, handle, cudaGraphCondTypeWhile, 1);
  choose_node(body, add_node(body, {}, left, -1), handle, left);
  add_node(body, {}, total, 1);
  add_node(graph, {last}, total, 100);
  cudaGraphExec_t executable = instantiate(graph);
  EXPECT_OK(cudaGraphDestroy(graph));
  for (int launch = 0; launch < 2; ++launch) EXPECT_OK(cudaGraphLaunch(executable, new_stream()));
  EXPECT(last_of(total) == 206);
}

// Launches a loop of one node that never clears its condition, and returns the first error.
static cudaError_t run_endless_loop(int* data, bool is_beside_a_writer) {
  cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handle;
  EXPECT_OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t last = add_node(graph, {}, data, 1);
  if (is_beside_a_writer) add_node(graph, {last}, data, 1);
  add_node(*conditional_node(graph, last, handle, cudaGraphCondTypeWhile, 1), {}, data, 1);
  const cudaError_t launched = cudaGraphLaunch(instantiate(graph), nullptr);
  return launched != cudaSuccess ? launched : cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  if (argc == 3) return run_endless_loop(zeros(), std::strcmp(argv[2], "racy") == 0) == cudaSuccess;
  return run_scenario(argc, argv,
                      {SCENARIO(every_kind_of_node), SCENARIO(inspection), SCENARIO(updates),
                       SCENARIO(capture_with_fork_and_join), SCENARIO(capture_errors),
                       SCENARIO(capture_with_short_lived_streams), SCENARIO(cooperative_node_stays_so),
                       SCENARIO(failed_launch_leaves_the_stream_in_order), SCENARIO(allocation_in_a_graph),
                       SCENARIO(conditional_choices), SCENARIO(conditional_loop)});
}
