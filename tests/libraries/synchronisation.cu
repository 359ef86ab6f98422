// Cooperative groups and libcu++. Each kernel passes plain data through the primitive under test.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>

#include "vectors.cuh"

namespace cg = cooperative_groups;

constexpr int kBlocks = 3, kThreads = 128, kCount = kBlocks * kThreads;

// Each of these adds all of `in` to `*sum`.
using Summing = void (*)(const int* in, int* scratch, int* sum);

static void check_sum(Summing kernel) {
  const Values values = random_values(kCount);
  int *in = on_device(values), *scratch = room_for(kCount), *sum = on_device({0});
  void* arguments[] = {&in, &scratch, &sum};
  EXPECT_OK(cudaLaunchCooperativeKernel(kernel, kBlocks, kThreads, arguments));
  EXPECT(on_host(sum, 1)[0] == total(values));
}

__device__ int rank() { return blockIdx.x * kThreads + threadIdx.x; }

template <int kSize>
__global__ void by_tiles(const int* in, int*, int* sum) {
  __shared__ cg::block_tile_memory<kThreads> memory;
  const auto tile = cg::tiled_partition<kSize>(cg::this_thread_block(memory));
  const int part = cg::reduce(tile, in[rank()], cg::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(sum, part);
}

static void tiles() {
  for (const Summing kernel : {by_tiles<8>, by_tiles<32>, by_tiles<64>}) check_sum(kernel);
}

__global__ void by_partitions(const int* in, int*, int* sum) {
  const int value = in[rank()];
  const auto alike = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), IsOdd()(value));
  const int so_far = cg::inclusive_scan(alike, value);
  if (alike.thread_rank() == alike.size() - 1) atomicAdd(sum, so_far);
}

static void partitions() { check_sum(by_partitions); }

__global__ void across_the_grid(const int* in, int* scratch, int* sum) {
  scratch[rank()] = in[rank()];
  cg::this_grid().sync();
  atomicAdd(sum, scratch[kCount - 1 - rank()]);
}

static void grid_sync() { check_sum(across_the_grid); }

__device__ cuda::atomic<int, cuda::thread_scope_device> turn{0};

__global__ void in_turn(const int* in, int*, int* sum) {
  if (threadIdx.x != 0) return;
  for (int seen;
       (seen = turn.load(cuda::memory_order_acquire)) != kBlocks - 1 - static_cast<int>(blockIdx.x);)
    turn.wait(seen);
  for (int i = 0; i < kThreads; ++i) *sum += in[rank() + i];
  turn.fetch_add(1, cuda::memory_order_release);
  turn.notify_all();
}

static void atomics() { check_sum(in_turn); }

__global__ void through_a_barrier(const int* in, int* scratch, int* sum) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ __align__(alignof(Barrier)) char room[sizeof(Barrier)];
  auto* barrier = reinterpret_cast<Barrier*>(room);
  if (threadIdx.x == 0) init(barrier, kThreads);
  __syncthreads();
  int value = in[rank()];
  for (int round = 0; round < 3; ++round) {
    scratch[rank()] = value;
    barrier->arrive_and_wait();
    value = scratch[rank() ^ 37];
    barrier->wait(barrier->arrive());
  }
  atomicAdd(sum, value);
}

static void barrier() { check_sum(through_a_barrier); }

// Makes a T in device memory, and leaves its address where the kernels look for it.
template <typename T>
__device__ T* the;

template <typename T>
__global__ void construct(void* room, int count) {
  the<T> = new (room) T(count);
}

template <typename T>
static void check_sum_with(Summing kernel, int count) {
  construct<T><<<1, 1>>>(room_for(sizeof(T)), count);
  check_sum(kernel);
}

using Latch = cuda::latch<cuda::thread_scope_device>;

__global__ void through_a_latch(const int* in, int* scratch, int* sum) {
  scratch[rank()] = in[rank()];
  the<Latch>->arrive_and_wait();
  atomicAdd(sum, scratch[kCount - 1 - rank()]);
}

static void latch() { check_sum_with<Latch>(through_a_latch, kCount); }

template <typename Semaphore>
__global__ void one_at_a_time(const int* in, int*, int* sum) {
  the<Semaphore>->acquire();
  *sum += in[rank()];
  the<Semaphore>->release();
}

static void semaphores() {
  using Binary = cuda::binary_semaphore<cuda::thread_scope_device>;
  using Counting = cuda::counting_semaphore<cuda::thread_scope_device, 4>;
  check_sum_with<Binary>(one_at_a_time<Binary>, 1);
  check_sum_with<Counting>(one_at_a_time<Counting>, 1);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(tiles), SCENARIO(partitions), SCENARIO(grid_sync), SCENARIO(atomics),
                       SCENARIO(barrier), SCENARIO(latch), SCENARIO(semaphores)});
}
