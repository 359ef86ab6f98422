// Queries and host functions, which give the host order only when they would on a GPU. In each scenario a
// producer and a consumer are on two streams. Those whose names begin with `racy_` leave them unordered.
#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "scenario.h"

__global__ void produce(int* data) { data[threadIdx.x] = threadIdx.x + 1; }
__global__ void consume(const int* data, int* out) { out[threadIdx.x] = data[threadIdx.x]; }
__global__ void idle() {}
__global__ void trap() { __trap(); }
__global__ void await(volatile int* flag) {
  while (*flag == 0) {}
}

constexpr int kCount = 32;

static int *data, *out;
static cudaStream_t first, second;
static std::atomic<int> calls;

static void count_call(void*) { ++calls; }

static void prepare() {
  EXPECT_OK(cudaMalloc(&data, kCount * sizeof(int)));
  EXPECT_OK(cudaMalloc(&out, kCount * sizeof(int)));
  for (cudaStream_t* stream : {&first, &second}) EXPECT_OK(cudaStreamCreate(stream));
}

static void start_producer() {
  prepare();
  produce<<<1, kCount, 0, first>>>(data);
}

static void run_consumer() {
  consume<<<1, kCount, 0, second>>>(data, out);
  EXPECT_OK(cudaDeviceSynchronize());
}

static cudaEvent_t record(cudaStream_t stream) {
  cudaEvent_t event;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaEventRecord(event, stream));
  return event;
}

static void launch_as_graph(cudaHostFn_t function) {
  prepare();
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  EXPECT_OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  produce<<<1, kCount, 0, first>>>(data);
  EXPECT_OK(cudaLaunchHostFunc(first, function, nullptr));
  EXPECT_OK(cudaStreamEndCapture(first, &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  EXPECT_OK(cudaGraphLaunch(executable, first));
}

// Queries.

static void racy_one_query_of_each_kind() {
  start_producer();
  const cudaEvent_t event = record(first);
  EXPECT(cudaEventQuery(event) == cudaErrorNotReady);
  EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
  run_consumer();
}

static void racy_one_query_by_the_driver() {
  start_producer();
  EXPECT(cuEventQuery(record(first)) == CUDA_ERROR_NOT_READY);
  EXPECT(cuStreamQuery(first) == CUDA_ERROR_NOT_READY);
  run_consumer();
}

static void racy_one_query_by_each_thread() {
  start_producer();
  std::thread([] { EXPECT(cudaStreamQuery(first) == cudaErrorNotReady); }).join();
  EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
  run_consumer();
}

static void racy_query_after_new_work() {
  prepare();
  idle<<<1, 1, 0, first>>>();
  EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
  produce<<<1, kCount, 0, first>>>(data);
  EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
  run_consumer();
}

static void racy_elapsed_time_asked_once() {
  const cudaEvent_t start = record(nullptr);
  start_producer();
  float time;
  EXPECT(cudaEventElapsedTime(&time, start, record(first)) == cudaErrorNotReady);
  run_consumer();
}

static void event_is_polled() {
  start_producer();
  for (const cudaEvent_t event = record(first); cudaEventQuery(event) == cudaErrorNotReady;) {}
  EXPECT_OK(cudaStreamQuery(first));
  run_consumer();
}

static void elapsed_time_is_polled() {
  const cudaEvent_t start = record(nullptr);
  start_producer();
  float time;
  for (const cudaEvent_t end = record(first); cudaEventElapsedTime(&time, start, end) == cudaErrorNotReady;) {
  }
  run_consumer();
}

static void start_event_is_never_waited_for() {
  start_producer();
  const cudaEvent_t start = record(second), end = record(first);
  EXPECT_OK(cudaEventSynchronize(end));
  float time;
  EXPECT_OK(cudaEventElapsedTime(&time, start, end));
  run_consumer();
}

static void polled_from_new_threads() {
  start_producer();
  while (std::async(std::launch::async, cudaStreamQuery, first).get() == cudaErrorNotReady) {}
  run_consumer();
}

// Host functions.

static void racy_host_function_is_not_waited_for() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  EXPECT(calls == 0);
  run_consumer();
  EXPECT(calls == 1);
}

static void racy_host_node_is_not_waited_for() {
  launch_as_graph(count_call);
  run_consumer();
}

static void racy_wait_for_another_stream() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  EXPECT_OK(cudaLaunchHostFunc(second, count_call, nullptr));
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT(calls == 1);
  run_consumer();
}

static void racy_host_function_ahead_of_the_producer() {
  prepare();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  produce<<<1, kCount, 0, first>>>(data);
  while (calls == 0) std::this_thread::yield();
  run_consumer();
}

static void host_spins_for_a_callback() {
  start_producer();
  EXPECT_OK(cudaStreamAddCallback(
      first, [](cudaStream_t, cudaError_t, void*) { ++calls; }, nullptr, 0));
  while (calls == 0) {}
  run_consumer();
}

static void host_naps_for_a_host_node() {
  launch_as_graph(count_call);
  while (calls == 0) usleep(1000);
  run_consumer();
}

static void host_makes_calls_while_it_waits() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  while (calls == 0) EXPECT_OK(cudaStreamSynchronize(second));
  run_consumer();
}

static void host_waits_for_many() {
  start_producer();
  for (int round = 1; round <= 100; ++round) {
    EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
    while (calls < round) usleep(100);
  }
  run_consumer();
}

static void stream_with_a_host_function_is_polled() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  while (cudaStreamQuery(first) == cudaErrorNotReady) {}
  EXPECT(calls == 1);
  run_consumer();
}

static void host_function_hands_over_and_waits() {
  static std::promise<void> produced, launched;
  start_producer();
  const auto hand_over = [](void*) {
    produced.set_value();
    launched.get_future().wait();
  };
  EXPECT_OK(cudaLaunchHostFunc(first, hand_over, nullptr));
  std::thread other([] {
    produced.get_future().wait();
    consume<<<1, kCount, 0, second>>>(data, out);
    launched.set_value();
  });
  EXPECT_OK(cudaStreamSynchronize(first));
  other.join();
}

static void host_function_frees_a_kernel() {
  int* flag;
  prepare();
  EXPECT_OK(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  await<<<1, 1, 0, second>>>(flag);
  EXPECT_OK(cudaLaunchHostFunc(
      first, [](void* word) { *static_cast<volatile int*>(word) = 1; }, flag));
  EXPECT_OK(cudaStreamSynchronize(second));
}

static void host_function_runs_before_the_exit() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(
      first, [](void*) { std::puts("ran"); }, nullptr));
}

static void host_function_outlasts_a_failure() {
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  trap<<<1, 1, 0, second>>>();
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
  EXPECT(calls == 1);
}

// A pageable source has been read when the call returns, though the copy is still behind a host function.
static void pageable_source_is_staged() {
  int value = 7;
  start_producer();
  EXPECT_OK(cudaLaunchHostFunc(first, count_call, nullptr));
  EXPECT_OK(cudaMemcpyAsync(data, &value, sizeof value, cudaMemcpyHostToDevice, first));
  value = 0;
  EXPECT_OK(cudaMemcpyAsync(&value, data, sizeof value, cudaMemcpyDeviceToHost, first));
  EXPECT(value == 7);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(racy_one_query_of_each_kind),
                       SCENARIO(racy_one_query_by_the_driver),
                       SCENARIO(racy_one_query_by_each_thread),
                       SCENARIO(racy_query_after_new_work),
                       SCENARIO(racy_elapsed_time_asked_once),
                       SCENARIO(event_is_polled),
                       SCENARIO(elapsed_time_is_polled),
                       SCENARIO(start_event_is_never_waited_for),
                       SCENARIO(polled_from_new_threads),
                       SCENARIO(racy_host_function_is_not_waited_for),
                       SCENARIO(racy_host_node_is_not_waited_for),
                       SCENARIO(racy_wait_for_another_stream),
                       SCENARIO(racy_host_function_ahead_of_the_producer),
                       SCENARIO(host_spins_for_a_callback),
                       SCENARIO(host_naps_for_a_host_node),
                       SCENARIO(host_makes_calls_while_it_waits),
                       SCENARIO(host_waits_for_many),
                       SCENARIO(stream_with_a_host_function_is_polled),
                       SCENARIO(host_function_hands_over_and_waits),
                       SCENARIO(host_function_frees_a_kernel),
                       SCENARIO(host_function_runs_before_the_exit),
                       SCENARIO(host_function_outlasts_a_failure),
                       SCENARIO(pageable_source_is_staged)});
}
