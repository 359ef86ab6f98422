// Launches that are large enough to be tried in parallel. Each prints a digest of what it left in memory.
#include <vector>

#include "scenario.h"

constexpr int kBlocks = 300, kThreads = 64, kCount = kBlocks * kThreads;

__device__ int thread_id() { return blockIdx.x * kThreads + threadIdx.x; }

static int* zeroed(int count) {
  int* array;
  EXPECT_OK(cudaMalloc(&array, count * sizeof(int)));
  EXPECT_OK(cudaMemset(array, 0, count * sizeof(int)));
  return array;
}

static std::vector<int> shown(const int* array, int count) {
  std::vector<int> values(count);
  EXPECT_OK(cudaMemcpy(values.data(), array, count * sizeof(int), cudaMemcpyDeviceToHost));
  unsigned digest = 0;
  for (const int value : values) digest = digest * 31 + value;
  std::printf("%08x\n", digest);
  return values;
}

__global__ void take_tickets(int* next, int* owners, float* sum) {
  for (int pass = 0; pass < 2; ++pass) owners[atomicAdd(next, 1)] = thread_id();
  atomicAdd(sum, 1.0f / (1 + thread_id()));
}

// The order of these atomics shows in the output.
static void tickets() {
  int* owners = zeroed(2 * kCount);
  int* sum = zeroed(1);
  take_tickets<<<kBlocks, kThreads>>>(zeroed(1), owners, reinterpret_cast<float*>(sum));
  std::vector<int> tickets_of(kCount);
  for (const int owner : shown(owners, 2 * kCount)) ++tickets_of[owner];
  EXPECT(tickets_of == std::vector<int>(kCount, 2));
  shown(sum, 1);
}

__global__ void count_and_stray(int* counts, int* total, int straying_block) {
  ++counts[thread_id()];
  atomicAdd(total, 1);
  if (blockIdx.x == straying_block && threadIdx.x == 5) total[1] = counts[kThreads];  // stray
}

// The attempt has changed most of memory by the time that it is given up.
static void late_race() {
  int* counts = zeroed(kCount);
  int* total = zeroed(2);
  count_and_stray<<<kBlocks, kThreads>>>(counts, total, kBlocks - 1);
  EXPECT(shown(counts, kCount) == std::vector<int>(kCount, 1));
  EXPECT(shown(total, 2)[0] == kCount);
}

__global__ void fill(int* out, int count) { out[thread_id() % count] = thread_id(); }  // fill

static void one_word_stored_twice() { fill<<<kBlocks, kThreads>>>(zeroed(kCount), kCount - 1); }

__global__ void copy_last(int* out, const int* in) { out[thread_id()] = in[kCount - 1]; }  // copy

static void fill_then_copy(bool waits) {
  int* middle = zeroed(kCount);
  int* out = zeroed(kCount);
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) EXPECT_OK(cudaStreamCreate(&stream));
  cudaEvent_t filled;
  EXPECT_OK(cudaEventCreate(&filled));
  fill<<<kBlocks, kThreads, 0, streams[0]>>>(middle, kCount);
  EXPECT_OK(cudaEventRecord(filled, streams[0]));
  if (waits) EXPECT_OK(cudaStreamWaitEvent(streams[1], filled));
  copy_last<<<kBlocks, kThreads, 0, streams[1]>>>(out, middle);
  shown(out, kCount);
}

static void ordered_streams() { fill_then_copy(true); }
static void unordered_streams() { fill_then_copy(false); }

__global__ void sum_in_last_block(int* parts, int* arrived, int* total, bool has_fence) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = blockIdx.x;  // part
  if (has_fence) __threadfence();
  if (atomicAdd(arrived, 1) != kBlocks - 1) return;
  __threadfence();
  for (int block = 0; block < kBlocks; ++block) *total += parts[block];
}

static void sum_parts(bool has_fence) {
  int* total = zeroed(1);
  sum_in_last_block<<<kBlocks, kThreads>>>(zeroed(kBlocks), zeroed(1), total, has_fence);
  EXPECT(shown(total, 1)[0] == kBlocks * (kBlocks - 1) / 2);
}

static void fenced_sum() { sum_parts(true); }
static void unfenced_sum() { sum_parts(false); }

__global__ void pass_turn(volatile int* turn) {
  if (threadIdx.x != 0) return;
  while (*turn != blockIdx.x) continue;  // turn
  if (blockIdx.x != kBlocks - 20) *turn = blockIdx.x + 1;
}

static void dropped_turn() {
  pass_turn<<<kBlocks, kThreads>>>(zeroed(1));
  cudaDeviceSynchronize();
}

__global__ void copy_some(int* out, const int* in) {
  if (in[thread_id()] != 0) out[thread_id()] = 1;  // undefined
}

static void one_undefined_word() {
  int* values;
  EXPECT_OK(cudaMalloc(&values, kCount * sizeof(int)));
  fill<<<kBlocks, kThreads - 1>>>(values, kCount);
  copy_some<<<kBlocks, kThreads>>>(zeroed(kCount), values);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(tickets), SCENARIO(late_race), SCENARIO(one_word_stored_twice),
                       SCENARIO(ordered_streams), SCENARIO(unordered_streams), SCENARIO(fenced_sum),
                       SCENARIO(unfenced_sum), SCENARIO(dropped_turn), SCENARIO(one_undefined_word)});
}
