// Dependent launches behind the events that a launch records, and over a graph's edges.
#include <cuda.h>

#include "launches.cuh"

cudaLaunchAttribute programmatic(cudaEvent_t event, bool is_at_start = false) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticEvent};
  attribute.val.programmaticEvent = {event, 0, is_at_start};
  return attribute;
}

cudaLaunchAttribute launch_completion(cudaEvent_t event) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeLaunchCompletionEvent};
  attribute.val.launchCompletionEvent = {event, 0};
  return attribute;
}

// Each of these two writes `z` and then `y`, and makes the other stream wait for the second kernel's event.
cudaEvent_t fork_at_trigger(bool is_at_start = false) {
  const cudaEvent_t event = new_event();
  launch(plain, x, z);
  launch(plain, x, y, {programmatic(event, is_at_start)});
  EXPECT_OK(cudaStreamWaitEvent(other_stream, event));
  return event;
}

void fork_at_launch_completion() {
  const cudaEvent_t event = new_event();
  launch(plain, x, z);
  launch(plain, x, y, {launch_completion(event)});
  EXPECT_OK(cudaStreamWaitEvent(other_stream, event));
}

CASE(clean, wait_behind_programmatic_event) {
  fork_at_trigger();
  launch(waits, y, flags, {}, other_stream);
  EXPECT_OK(cudaMemsetAsync(y, 0, buffer_bytes(), other_stream));
}

CASE(not_passed, read_before_wait_behind_programmatic_event) {
  fork_at_trigger();
  launch(reads_then_waits, y, flags, {}, other_stream);
}

CASE(clean, programmatic_event_follows_earlier_work) {
  fork_at_trigger();
  launch(plain, z, flags, {}, other_stream);
}

CASE(clean, wait_behind_trigger_at_block_start) {
  fork_at_trigger(true);
  launch(waits, y, flags, {}, other_stream);
}

void chain_through_event(bool is_at_start) {
  const cudaEvent_t event = new_event();
  launch(plain, x, y);
  launch(waits_then_triggers, x, z, {overlapping(), programmatic(event, is_at_start)});
  EXPECT_OK(cudaStreamWaitEvent(other_stream, event));
  launch(reads_then_waits, y, flags, {}, other_stream);
}

CASE(clean, event_at_trigger_follows_the_wait) { chain_through_event(false); }

CASE(behind_primary, event_at_block_start_precedes_the_wait) { chain_through_event(true); }

CASE(other_stream, copy_behind_programmatic_event) {
  fork_at_trigger();
  EXPECT_OK(cudaMemcpyAsync(flags, y, buffer_bytes(), cudaMemcpyDeviceToDevice, other_stream));
}

CASE(other_stream, host_waits_for_programmatic_event) {
  EXPECT_OK(cudaEventSynchronize(fork_at_trigger()));
  cudaStream_t third;
  EXPECT_OK(cudaStreamCreate(&third));
  launch(plain, y, flags, {}, third);
}

CASE(clean, host_polls_programmatic_event) {
  const cudaEvent_t event = fork_at_trigger();
  while (cudaEventQuery(event) == cudaErrorNotReady) continue;
  cudaStream_t third;
  EXPECT_OK(cudaStreamCreate(&third));
  launch(plain, z, flags, {}, third);
}

CASE(other_stream, wait_does_not_see_launch_completion) {
  fork_at_launch_completion();
  launch(waits, y, flags, {}, other_stream);
}

CASE(clean, launch_completion_follows_earlier_work) {
  fork_at_launch_completion();
  launch(plain, z, flags, {}, other_stream);
}

CASE(clean, timed_event_is_refused) {
  cudaEvent_t timed;
  EXPECT_OK(cudaEventCreate(&timed));
  cudaLaunchAttribute attribute = programmatic(timed);
  const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, stream, &attribute, 1};
  EXPECT(cudaLaunchKernelEx(&config, plain, x, y) == cudaErrorInvalidValue);
}

void overlap_through_driver(Kernel* kernel) {
  launch(plain, x, y);
  CUfunction function;
  EXPECT_OK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(kernel)));
  decltype(&cuLaunchKernelEx) launch_kernel;
  EXPECT_OK(cudaGetDriverEntryPointByVersion("cuLaunchKernelEx", reinterpret_cast<void**>(&launch_kernel),
                                             CUDA_VERSION, cudaEnableDefault));
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  attribute.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{unsigned(blocks), 1, 1, kThreads, 1, 1, 0, stream, &attribute, 1};
  void* arguments[] = {&y, &z};
  EXPECT(launch_kernel(&config, function, arguments, nullptr) == CUDA_SUCCESS);
}

CASE(clean, driver_launch_waits) { overlap_through_driver(waits); }

CASE(no_wait, driver_launch_has_no_wait) { overlap_through_driver(plain); }

// Graphs.

constexpr cudaGraphEdgeData kProgrammatic{cudaGraphKernelNodePortProgrammatic, 0,
                                          cudaGraphDependencyTypeProgrammatic};
constexpr cudaGraphEdgeData kProgrammaticAtStart{cudaGraphKernelNodePortLaunchCompletion, 0,
                                                 cudaGraphDependencyTypeProgrammatic};
constexpr cudaGraphEdgeData kLaunchCompletion{cudaGraphKernelNodePortLaunchCompletion};

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

void run_twice(cudaGraph_t graph) {
  const cudaGraphExec_t executable = instantiate(graph);
  for (int pass = 0; pass < 2; ++pass) EXPECT_OK(cudaGraphLaunch(executable, stream));
}

template <typename Issue>
cudaGraph_t capture(const Issue& issue) {
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  issue();
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t captured_pair(Kernel* second) {
  return capture([&] {
    launch(plain, x, y);
    overlap(second, y, z);
  });
}

CASE(clean, captured_launch_waits) { run_twice(captured_pair(waits)); }

CASE(not_passed, captured_launch_reads_before_wait) { run_twice(captured_pair(reads_then_waits)); }

CASE(clean, captured_chain) {
  run_twice(capture([] {
    overlap(plain, x, y);
    overlap(waits_then_triggers, x, z);
    overlap(reads_then_waits, y, z);
    launch(plain, z, x);
  }));
}

void join_other_stream() {
  const cudaEvent_t done = new_event();
  EXPECT_OK(cudaEventRecord(done, other_stream));
  EXPECT_OK(cudaStreamWaitEvent(stream, done));
}

CASE(clean, captured_ordinary_event_stays_ordinary) {
  run_twice(capture([] {
    const cudaEvent_t fork = new_event();
    EXPECT_OK(cudaEventRecord(fork, stream));
    EXPECT_OK(cudaStreamWaitEvent(other_stream, fork));
    launch(plain, x, y, {}, other_stream);
    launch(plain, x, z);
    join_other_stream();
    overlap(reads_then_waits, y, z);
  }));
}

void run_captured_fork(Kernel* second) {
  run_twice(capture([&] {
    fork_at_trigger();
    launch(second, y, flags, {}, other_stream);
    join_other_stream();
  }));
}

CASE(clean, captured_programmatic_event_and_wait) { run_captured_fork(waits); }

CASE(no_wait, captured_programmatic_event_and_no_wait) { run_captured_fork(plain); }

CASE(clean, captured_edge_can_be_read_back) {
  const cudaGraph_t graph = captured_pair(waits);
  cudaGraphNode_t from, to;
  cudaGraphEdgeData data;
  size_t count = 1;
  EXPECT(cudaGraphGetEdges(graph, &from, &to, nullptr, &count) == cudaErrorLossyQuery);
  EXPECT_OK(cudaGraphGetEdges(graph, &from, &to, &data, &count));
  EXPECT(count == 1 && data.from_port == kProgrammatic.from_port && data.type == kProgrammatic.type);
  EXPECT(cudaGraphRemoveDependencies(graph, &from, &to, nullptr, 1) == cudaErrorInvalidValue);
  EXPECT_OK(cudaGraphRemoveDependencies(graph, &from, &to, &data, 1));
}

CASE(clean, update_keeps_the_kinds_of_edges) {
  const cudaGraph_t ordinary = capture([] {
    launch(plain, x, y);
    launch(waits, y, z);
  });
  cudaGraphExecUpdateResultInfo result;
  EXPECT(cudaGraphExecUpdate(instantiate(captured_pair(waits)), ordinary, &result) ==
         cudaErrorGraphExecUpdateFailure);
}

struct Graph {
  Graph() { EXPECT_OK(cudaGraphCreate(&graph, 0)); }

  cudaGraphNode_t add(Kernel* kernel, int* in, int* out, std::vector<cudaGraphNode_t> after = {},
                      std::vector<cudaGraphEdgeData> edges = {}) const {
    void* arguments[] = {&in, &out};
    cudaGraphNodeParams parameters{cudaGraphNodeTypeKernel};
    parameters.kernel.func = reinterpret_cast<void*>(kernel);
    parameters.kernel.gridDim = dim3(blocks);
    parameters.kernel.blockDim = dim3(kThreads);
    parameters.kernel.kernelParams = arguments;
    cudaGraphNode_t node;
    EXPECT_OK(cudaGraphAddNode(&node, graph, after.data(), edges.data(), after.size(), &parameters));
    return node;
  }

  cudaGraph_t graph;
};

void run_edge(Kernel* second, cudaGraphEdgeData edge) {
  const Graph built;
  const cudaGraphNode_t from = built.add(plain, x, y), to = built.add(second, y, z);
  EXPECT_OK(cudaGraphAddDependencies(built.graph, &from, &to, &edge, 1));
  run_twice(built.graph);
}

CASE(clean, programmatic_edge_and_wait) { run_edge(waits, kProgrammatic); }

CASE(no_wait, programmatic_edge_and_no_wait) { run_edge(plain, kProgrammatic); }

CASE(clean, edge_from_block_start_and_wait) { run_edge(waits, kProgrammaticAtStart); }

CASE(not_passed, edge_from_block_start_and_late_wait) { run_edge(reads_then_waits, kProgrammaticAtStart); }

CASE(other_stream, launch_completion_edge_and_wait) { run_edge(waits, kLaunchCompletion); }

CASE(clean, graph_ends_after_the_source_of_a_launch_completion_edge) {
  const Graph built;
  built.add(plain, x, z, {built.add(plain, x, y)}, {kLaunchCompletion});
  run_twice(built.graph);
  launch(plain, y, x);
}

void run_two_primaries(Kernel* last, cudaGraphEdgeData edge) {
  const Graph built;
  const cudaGraphNode_t first = built.add(plain, x, z), second = built.add(plain, x, y);
  built.add(last, y, z, {first, second}, {kProgrammatic, edge});
  run_twice(built.graph);
}

CASE(clean, wait_covers_two_primaries) { run_two_primaries(waits, kProgrammatic); }

CASE(not_passed, read_of_the_second_primary_before_wait) {
  run_two_primaries(reads_then_waits, kProgrammatic);
}

CASE(clean, ordinary_edge_beside_a_programmatic_one) { run_two_primaries(reads_then_waits, {}); }

CASE(clean, disabled_kernel_keeps_the_chain) {
  const Graph built;
  const cudaGraphNode_t middle = built.add(waits, x, z, {built.add(plain, x, y)}, {kProgrammatic});
  built.add(waits, y, z, {middle}, {kProgrammatic});
  const cudaGraphExec_t executable = instantiate(built.graph);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, middle, 0));
  EXPECT_OK(cudaGraphLaunch(executable, stream));
}

CASE(clean, invalid_edges_are_refused) {
  const Graph built;
  const cudaGraphNode_t first = built.add(plain, x, y), second = built.add(plain, x, z);
  cudaGraphNode_t empty;
  EXPECT_OK(cudaGraphAddEmptyNode(&empty, built.graph, nullptr, 0));
  const cudaGraphEdgeData untyped{cudaGraphKernelNodePortProgrammatic};
  EXPECT(cudaGraphAddDependencies(built.graph, &first, &second, &untyped, 1) == cudaErrorInvalidValue);
  EXPECT(cudaGraphAddDependencies(built.graph, &first, &empty, &kProgrammatic, 1) == cudaErrorInvalidValue);
  EXPECT(cudaGraphAddDependencies(built.graph, &empty, &first, &kProgrammatic, 1) == cudaErrorInvalidValue);
}
