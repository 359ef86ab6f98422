// Uses of a pool; the argument names the one to run. Each says what its error has to say, if it has one. The
// verdicts are model-labelled. With -DNVTX the pool is declared through NVTX, and otherwise through
// <warpsan/pool.h>.
#include <cstring>
#include <cuda/atomic>
#include <cuda/barrier>
#include <vector>

#ifdef NVTX
#include "through_nvtx.h"
#else
#include <warpsan/pool.h>
using namespace warpsan;
#endif

constexpr int kPoolWords = 4096;
constexpr size_t kPoolBytes = kPoolWords * sizeof(int);

struct Scenario {
  const char* name;
  void (*run)(int* pool);
};

std::vector<Scenario> scenarios;

#define SCENARIO(name, error)                                                     \
  void name(int* pool);                                                           \
  const Scenario name##_scenario = scenarios.emplace_back(Scenario{#name, name}); \
  void name([[maybe_unused]] int* pool)

__device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(int* words) { words[id()] = id(); }
__global__ void fill_bytes(char* bytes) { bytes[id()] = 1; }
__global__ void count(int* words) { atomicAdd(words + id(), 1); }

__global__ void expect_filled(const int* words) {
  if (words[id()] != id()) printf("wrong\n");
}

__global__ void load_in_bulk(const int* words) {
  __shared__ alignas(16) int tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> done;
  init(&done, 1);
  cuda::memcpy_async(tile, words, cuda::aligned_size_t<16>(sizeof tile), done);
  done.arrive_and_wait();
}

__global__ void wait_for(cuda::atomic<int>* flag) {
  while (flag->load() == 0) {}
}

int* take(int* start, int words, const char* name = "rows") {
  declare_piece(start, words * sizeof(int), name);
  return start;
}

SCENARIO(within_pieces, "") {
  int host[64];
  fill<<<2, 32>>>(take(pool, 64));
  fill<<<32, 32>>>(take(pool + 64, 1024));
  count<<<32, 32>>>(pool + 64);
  load_in_bulk<<<1, 1>>>(pool);
  cudaMemcpy(host, pool, sizeof host, cudaMemcpyDeviceToHost);
}

SCENARIO(past_the_end, "write past the end of `rows`") { fill<<<2, 32>>>(take(pool, 63)); }

SCENARIO(in_the_last_of_many_blocks, "write past the end of `rows`") { fill<<<32, 32>>>(take(pool, 1023)); }

SCENARIO(before_the_start, "write before the start of `rows`") {
  take(pool, 8, "other");
  fill<<<1, 32>>>(take(pool + 256, 32) - 1);
}

SCENARIO(by_one_byte, "write past the end of `text`") {
  char* text = reinterpret_cast<char*>(pool) + 3;
  declare_piece(text, 30, "text");
  fill_bytes<<<1, 31>>>(text);
}

SCENARIO(atomic_past_the_end, "atomic past the end of `rows`") {
  cudaMemset(take(pool, 1000), 0, 4000);
  count<<<32, 32>>>(pool);
}

SCENARIO(bulk_load_past_the_end, "read past the end of `rows`") { load_in_bulk<<<1, 1>>>(take(pool, 60)); }

SCENARIO(nothing_handed_out, "which its pool has not handed out") { fill<<<1, 32>>>(pool); }

SCENARIO(after_retiring, "write of `rows`+0, which has been freed") {
  fill<<<1, 32>>>(take(pool, 32));
  retire_piece(pool);
  fill<<<1, 32>>>(pool);
}

SCENARIO(after_reset, "write of `rows`+0, which has been freed") {
  take(pool + 64, 32);
  reset_pool(pool, kPoolBytes);
  fill<<<1, 32>>>(pool + 64);
}

SCENARIO(after_the_pool_is_retired, "") {
  take(pool, 32);
  retire_pool(pool, kPoolBytes);
  fill<<<4, 32>>>(pool);
}

SCENARIO(reused_bytes_are_undefined, "uninitialised data from `fresh`+0") {
  fill<<<1, 32>>>(take(pool + 64, 32));
  retire_piece(pool + 64);
  expect_filled<<<1, 32>>>(take(pool + 64, 32, "fresh"));
}

SCENARIO(grown, "") {
  fill<<<1, 32>>>(take(pool, 32));
  resize_piece(pool, 64 * sizeof(int));
  expect_filled<<<1, 32>>>(pool);
  fill<<<2, 32>>>(pool);
}

SCENARIO(grown_bytes_are_undefined, "uninitialised data from `rows`+128") {
  fill<<<2, 32>>>(take(pool, 64));
  resize_piece(pool, 32 * sizeof(int));
  resize_piece(pool, 64 * sizeof(int));
  expect_filled<<<2, 32>>>(pool);
}

SCENARIO(shrunk, "write past the end of `rows`") {
  take(pool, 64);
  resize_piece(pool, 32 * sizeof(int));
  fill<<<2, 32>>>(pool);
}

SCENARIO(pool_in_a_piece, "write past the end of `inner`") {
  declare_pool(take(pool, 256), 256 * sizeof(int));
  fill<<<2, 32>>>(take(pool, 32, "inner"));
}

SCENARIO(piece_outlives_its_inner_pool, "") {
  declare_pool(take(pool, 256), 256 * sizeof(int));
  take(pool, 32, "inner");
  retire_pool(pool, 256 * sizeof(int));
  fill<<<8, 32>>>(pool);
}

SCENARIO(copy_past_the_end, "`cudaMemcpy` writes past the end of `rows`") {
  const int host[40] = {};
  cudaMemcpy(take(pool, 32), host, sizeof host, cudaMemcpyHostToDevice);
}

SCENARIO(memset_after_retiring, "`cudaMemset` writes `rows`, which has been freed") {
  retire_piece(take(pool, 32));
  cudaMemset(pool, 0, 32 * sizeof(int));
}

SCENARIO(transfers_of_the_allocator, "") {
  const int host[128] = {};
  take(pool, 30);
  cudaMemset(pool, 0, kPoolBytes);
  take(pool + 64, 30);
  cudaMemcpy(pool, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(pool + 1024, 0, 1024);
}

SCENARIO(reused_on_another_stream, "`fresh`") {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  fill<<<1, 32, 0, first>>>(take(pool, 32));
  retire_piece(pool);
  expect_filled<<<1, 32, 0, second>>>(take(pool, 32, "fresh"));
}

// Returns the flag that lets the default stream go on.
cuda::atomic<int>* hold_up_stream() {
  cuda::atomic<int>* flag;
  cudaMallocHost(&flag, sizeof *flag);
  flag->store(0);
  wait_for<<<1, 1>>>(flag);
  return flag;
}

SCENARIO(retired_while_its_work_is_queued, "") {
  fill<<<2, 32>>>(take(pool, 64));
  cuda::atomic<int>* flag = hold_up_stream();
  expect_filled<<<2, 32>>>(pool);
  retire_piece(pool);
  fill<<<1, 32>>>(take(pool, 32, "fresh"));
  expect_filled<<<1, 32>>>(pool);
  flag->store(1);
}

SCENARIO(checked_again_once_that_has_run, "which has been freed") {
  take(pool, 64);
  cuda::atomic<int>* flag = hold_up_stream();
  retire_piece(pool);
  flag->store(1);
  cudaDeviceSynchronize();
  fill<<<1, 32>>>(pool);
}

SCENARIO(retired_by_a_host_function, "which has been freed") {
  fill<<<1, 32>>>(take(pool, 32));
  cudaLaunchHostFunc(
      nullptr, [](void* piece) { retire_piece(piece); }, pool);
  cudaDeviceSynchronize();
  fill<<<1, 32>>>(pool);
}

SCENARIO(in_managed_memory, "write past the end of `rows`") {
  int* managed;
  cudaMallocManaged(&managed, kPoolBytes);
  declare_pool(managed, kPoolBytes);
  take(managed, 32)[0] = 0;
  expect_filled<<<1, 1>>>(managed);
  fill<<<1, 33>>>(managed);
}

SCENARIO(in_ordinary_host_memory, "") {
  int host[64] = {};
  declare_pool(host, sizeof host);
  retire_piece(take(host, 8));
  retire_pool(host, sizeof host);
}

int main(int argc, char** argv) {
  int* pool;
  cudaMalloc(&pool, kPoolBytes);
  declare_pool(pool, kPoolBytes);
  for (const Scenario& scenario : scenarios) {
    if (argc < 2 || std::strcmp(argv[1], scenario.name) != 0) continue;
    scenario.run(pool);
    return cudaDeviceSynchronize() != cudaSuccess;
  }
  return 2;
}
