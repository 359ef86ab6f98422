// Programs for `--gpu` that run on the simulator too. Each checks its own result.
#include <cassert>
#include <vector>

#include "../cudart/scenario.h"

namespace {

template <typename T>
T* zeros(size_t count) {
  T* memory = nullptr;
  EXPECT_OK(cudaMalloc(&memory, count * sizeof(T)));
  EXPECT_OK(cudaMemset(memory, 0, count * sizeof(T)));
  return memory;
}

template <typename T>
std::vector<T> download(const T* memory, size_t count) {
  std::vector<T> host(count);
  EXPECT_OK(cudaMemcpy(host.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

__constant__ int weights[4];
__device__ int calls = 5;
__device__ int* const calls_pointer = &calls;

__device__ __noinline__ int sum_to(int n) { return n == 0 ? 0 : n + sum_to(n - 1); }

__device__ __noinline__ int from_neighbour(int* slots, int value) {
  slots[threadIdx.x] = value;
  __syncthreads();
  const int other = slots[(threadIdx.x + 32) % blockDim.x];
  __syncthreads();
  return other;
}

__global__ void mixed(int* out, unsigned char* bytes) {
  extern __shared__ int slots[];
  __shared__ short halves[64];
  const unsigned t = threadIdx.x;
  halves[t] = static_cast<short>(t);
  __syncwarp();
  int value = halves[t ^ 1] + weights[t % 4] + sum_to(t % 5);
  value = from_neighbour(slots, from_neighbour(slots, value));
  value += __shfl_xor_sync(~0U, t, 2) + __syncthreads_count(t < 7);
  out[blockIdx.x * blockDim.x + t] = value;
  bytes[blockIdx.x * blockDim.x + t] = t;
  atomicAdd(calls_pointer, 1);
  if (t == 3 && blockIdx.x == 1) printf("%s %d\n", "thread", value);
}

void ordered_work() {
  const int host_weights[4] = {100, 200, 300, 400};
  EXPECT_OK(cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights));
  int* out = zeros<int>(128);
  unsigned char* bytes = zeros<unsigned char>(128);
  mixed<<<2, 64, 64 * sizeof(int)>>>(out, bytes);
  const std::vector<int> got = download(out, 128);
  const std::vector<unsigned char> got_bytes = download(bytes, 128);
  for (int i = 0; i < 128; ++i) {
    const int t = i % 64;
    EXPECT(got[i] == (t ^ 1) + host_weights[t % 4] + t % 5 * (t % 5 + 1) / 2 + (t ^ 2) + 7);
    EXPECT(got_bytes[i] == t);
  }
  int total = 0;
  EXPECT_OK(cudaMemcpyFromSymbol(&total, calls, sizeof total));
  EXPECT(total == 5 + 128);
}

__global__ void step(int* values) { ++values[threadIdx.x]; }

// More than the cells can count.
void many_launches() {
  int* values = zeros<int>(32);
  for (int launch = 0; launch < 600; ++launch) step<<<1, 32>>>(values);
  EXPECT(download(values, 32)[31] == 600);
}

__global__ void last_block_sums(int* parts, unsigned* finished, int* total, bool has_fence) {
  parts[blockIdx.x] += 1;  // the hand-over
  if (has_fence) __threadfence();
  if (atomicInc(finished, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
#pragma unroll 1  // or the suspect instructions would depend on which block comes last
  for (unsigned block = 0; block < gridDim.x; ++block) *total += parts[block];
}

void fenced_hand_over() {
  int* parts = zeros<int>(8);
  unsigned* finished = zeros<unsigned>(1);
  int* total = zeros<int>(1);
  for (int launch = 0; launch < 3; ++launch) last_block_sums<<<4, 1>>>(parts, finished, total, true);
  last_block_sums<<<8, 1>>>(parts, finished, total, true);
  EXPECT(download(total, 1)[0] == 4 + 8 + 12 + 20);
}

void unfenced_hand_over() {
  last_block_sums<<<4, 1>>>(zeros<int>(4), zeros<unsigned>(1), zeros<int>(1), false);
}

// The race is there only while the flag has the value that it had before the launch.
__global__ void race_once(int* has_run, int* out) {
  const bool is_first = *has_run == 0;
  __syncthreads();
  if (threadIdx.x == 0) *has_run = 1;
  if (is_first) *out = threadIdx.x;  // only at first
}

void race_on_old_memory() {
  int* has_run = zeros<int>(1);
  race_once<<<1, 64>>>(has_run, zeros<int>(1));
  EXPECT(download(has_run, 1)[0] == 1);
}

__global__ void one_block_races(int* out, unsigned careless_block) {
  __shared__ int slots[64];
  slots[threadIdx.x] = threadIdx.x;  // the store
  if (blockIdx.x != careless_block) __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = slots[63 - threadIdx.x];  // the load
}

void race_in_one_of_many_blocks() { one_block_races<<<300, 64>>>(zeros<int>(300 * 64), 277); }

// Its cells would not fit beside it, so they are kept in global memory.
constexpr int kLargeTile = 40'000;

__global__ void reverse_large_tile(char* out, unsigned careless_block) {
  __shared__ char tile[kLargeTile];
  tile[kLargeTile - 1 - threadIdx.x] = static_cast<char>(threadIdx.x);  // into the large tile
  if (blockIdx.x != careless_block) __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = tile[kLargeTile - 64 + threadIdx.x];  // from the large tile
}

void large_tile() {
  char* out = zeros<char>(2000 * 64);
  reverse_large_tile<<<2000, 64>>>(out, ~0U);
  EXPECT(download(out, 2000 * 64)[1999 * 64] == 63);
}

void race_in_a_large_tile() { reverse_large_tile<<<4, 64>>>(zeros<char>(4 * 64), 2); }

__global__ void fill_dynamic(unsigned* out) {
  extern __shared__ unsigned words[];
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  words[threadIdx.x] = bytes;
  __syncthreads();
  out[threadIdx.x] = words[0];
}

void size_of_shared_memory() {
  unsigned* out = zeros<unsigned>(32);
  fill_dynamic<<<1, 32, 128>>>(out);
  EXPECT(download(out, 32)[31] == 128);
}

__global__ void overrun_dynamic(int* out) {
  extern __shared__ int few[];
  few[threadIdx.x] = 1;  // past the dynamic memory
  __syncthreads();
  if (threadIdx.x == 0) *out = few[0];
}

void overrun_of_dynamic_memory() { overrun_dynamic<<<1, 32, 64>>>(zeros<int>(1)); }

// Whichever block comes last is careless, so no block shows it by itself.
__global__ void last_comer_races(unsigned* tickets, int* out) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
  __syncthreads();
  if (is_last) *out = threadIdx.x;  // by the last comer
}

void race_in_the_last_block_to_come() { last_comer_races<<<300, 64>>>(zeros<unsigned>(1), zeros<int>(1)); }

__global__ void through_table(int** table) { *table[0] = threadIdx.x; }

void race_behind_a_pointer() {
  int* hidden = zeros<int>(1);
  int** table = zeros<int*>(1);
  EXPECT_OK(cudaMemcpy(table, &hidden, sizeof hidden, cudaMemcpyHostToDevice));
  through_table<<<1, 2>>>(table);
}

__global__ void store_at(int* values, size_t index) { values[index] = 1; }

void wild_store() {
  int* values = zeros<int>(4);
  store_at<<<1, 1>>>(values, size_t{1} << 36);
  store_at<<<1, 1>>>(values, 2);
  EXPECT(download(values, 4)[2] == 1);
}

void store_into_the_next_allocation() {
  int* first = zeros<int>(1024);
  int* second = zeros<int>(1024);
  store_at<<<1, 1>>>(first, 1024);
  EXPECT(download(second, 1)[0] == 0);
}

__global__ void pick(int* out, int index) {
  int table[16];
  for (int i = 0; i < 16; ++i) table[(i + *out) % 16] = i;
  *out = table[index];  // the local load
}

void local_overrun() { pick<<<1, 1>>>(zeros<int>(1), 16); }

__global__ void load_ahead(int* out, unsigned step) {
  extern __shared__ int slots[];
  slots[threadIdx.x] = 1;
  __syncthreads();
  const unsigned index = threadIdx.x + step;
  asm volatile(
      "{ .reg .pred p; .reg .b32 t; ld.shared.u32 t, [%1]; setp.lt.u32 p, %2, 32; selp.b32 %0, t, 0, p; }"
      : "=r"(out[threadIdx.x])
      : "r"(static_cast<unsigned>(__cvta_generic_to_shared(slots + index))), "r"(index));
}

void speculative_load() {
  int* out = zeros<int>(32);
  load_ahead<<<1, 32, 32 * sizeof(int)>>>(out, 1);
  EXPECT(download(out, 32)[30] == 1);
}

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void dawdle(int* runs) {
  ++*runs;
  for (const unsigned long long start = nanoseconds(); nanoseconds() - start < 2'000'000'000;) continue;
}

void long_kernel() {
  int* runs = zeros<int>(1);
  dawdle<<<1, 1>>>(runs);
  EXPECT(download(runs, 1)[0] == 1);
}

// It would give up by itself, after some minutes.
__global__ void await(volatile int* flag) {
  for (unsigned tries = 0; *flag == 0 && tries < 4'000'000'000; ++tries) continue;
}

__global__ void await_for_ever(volatile int* flag) {
  while (*flag == 0) continue;  // the endless wait
}

void bounded_wait() {
  await<<<1, 1>>>(zeros<int>(1));
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
}

void endless_wait() {
  await_for_ever<<<2, 64>>>(zeros<int>(1));
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
}

void wait_for_the_host() {
  int* flag = nullptr;
  EXPECT_OK(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  await_for_ever<<<1, 1>>>(flag);
  *static_cast<volatile int*>(flag) = 1;
  cudaDeviceSynchronize();
}

void wait_for_another_stream() {
  cudaStream_t other = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  int* flag = zeros<int>(1);
  await_for_ever<<<1, 1>>>(flag);
  cudaMemsetAsync(flag, 1, sizeof(int), other);
  cudaDeviceSynchronize();
}

__device__ int twice(int value) { return 2 * value; }
__device__ int (*operation)(int) = twice;
__global__ void apply(int* value) { *value = operation(21); }

void indirect_call() {
  int* value = zeros<int>(1);
  apply<<<1, 1>>>(value);
  EXPECT(download(value, 1)[0] == 42);
}

__global__ void insist(int* value) { assert(++*value == 2); }

void failed_assertion() {
  insist<<<1, 1>>>(zeros<int>(1));
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

void refused_launch() { step<<<1, 2048>>>(zeros<int>(2048)); }

__global__ void use_heap(int* out) {
  int* own = static_cast<int*>(malloc(sizeof(int)));
  *static_cast<volatile int*>(own) = threadIdx.x;
  out[threadIdx.x] = *static_cast<volatile int*>(own);
  free(own);
}

void heap() {
  int* out = zeros<int>(4);
  use_heap<<<1, 4>>>(out);
  EXPECT(download(out, 4)[3] == 3);
}

void overrun_beside_the_heap() {
  heap();
  store_at<<<1, 1>>>(zeros<int>(4), 4);
}

__global__ void touch_pages(int* values) { values[(size_t{blockIdx.x} * 32 + threadIdx.x) * 1024] = 1; }

void full_device() {
  size_t free = 0;
  size_t total = 0;
  step<<<1, 32>>>(zeros<int>(32));
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  const size_t count = free / 10 * 9 / sizeof(int);
  int* values = zeros<int>(count);
  touch_pages<<<count / 1024 / 32, 32>>>(values);
  EXPECT(download(values, 1)[0] == 1);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(ordered_work),
                       SCENARIO(many_launches),
                       SCENARIO(fenced_hand_over),
                       SCENARIO(unfenced_hand_over),
                       SCENARIO(race_on_old_memory),
                       SCENARIO(race_in_one_of_many_blocks),
                       SCENARIO(large_tile),
                       SCENARIO(race_in_a_large_tile),
                       SCENARIO(size_of_shared_memory),
                       SCENARIO(overrun_of_dynamic_memory),
                       SCENARIO(race_behind_a_pointer),
                       SCENARIO(wild_store),
                       SCENARIO(bounded_wait),
                       SCENARIO(endless_wait),
                       SCENARIO(wait_for_the_host),
                       SCENARIO(wait_for_another_stream),
                       SCENARIO(indirect_call),
                       SCENARIO(failed_assertion),
                       SCENARIO(refused_launch),
                       SCENARIO(heap),
                       SCENARIO(race_in_the_last_block_to_come),
                       SCENARIO(store_into_the_next_allocation),
                       SCENARIO(local_overrun),
                       SCENARIO(speculative_load),
                       SCENARIO(long_kernel),
                       SCENARIO(overrun_beside_the_heap),
                       SCENARIO(full_device)});
}
