// What the faulty kernels share. See ../async/faults.cuh.
#pragma once

#include "../async/faults.cuh"
#include "tmem.cuh"

constexpr u32 kAllocated = 64;
constexpr u32 kTileBytes = 4096;

inline __device__ bool is_first_warp() { return threadIdx.x < 32; }
inline __device__ bool is_issuer() { return threadIdx.x == 0 && cluster_rank() == 0; }

// A block's shared memory. One tile serves as both factors.
template <int kBlocks>
struct Workspace {
  alignas(128) u32 tile[kTileBytes / 4];
  Mbarrier done;
  Mbarrier other;
  u32 columns;

  __device__ static void meet() { kBlocks == 1 ? __syncthreads() : cluster_sync(); }

  __device__ void prepare() {
    if (threadIdx.x == 0) done.init(1);
    if (threadIdx.x == 0) other.init(1);
    mark_untouched(tile, kTileBytes);
    meet();
  }

  // Returns the address of the warp's quarter, in which every cell has been written.
  __device__ u32 begin() {
    prepare();
    if (is_first_warp()) allocate<kBlocks>(columns, kAllocated);
    __syncthreads();
    for (u32 column = 0; column < kAllocated; ++column) store(columns + own_quarter() + column, 0);
    wait_for_stores();
    meet();
    return columns + own_quarter();
  }

  __device__ void end() {
    wait_for_loads();
    wait_for_stores();
    meet();
    if (is_first_warp()) deallocate<kBlocks>(columns, kAllocated);
  }

  __device__ u64 descriptor() const { return matrix_descriptor(shared_address(tile), kTileBytes / 2, 128); }

  __device__ void multiply_as(u64 factors, u32 shape, u32 first_column = 0, u32 adds = 1) {
    PTX("{ .reg .pred p; setp.ne.u32 p, %3, 0; tcgen05.mma.cta_group::%4.kind::f16 [%0], %1, %1, %2, p; }" ::
            "r"(columns + first_column),
        "l"(factors), "r"(shape), "r"(adds), "n"(kBlocks));
  }

  __device__ void multiply(u32 n = 16, u32 first_column = 0, u32 adds = 1) {
    multiply_as(descriptor(), shape_descriptor(kBlocks * kLanes, n), first_column, adds);
  }

  // With an A from tensor memory, into the columns from 32 on.
  __device__ void multiply_columns() {
    PTX("tcgen05.mma.cta_group::1.kind::f16 [%0], [%1], %2, %3, 0;" ::"r"(columns + 32), "r"(columns),
        "l"(descriptor()), "r"(shape_descriptor(kLanes, 16)));
  }

  __device__ void copy() {
    PTX("tcgen05.cp.cta_group::1.128x128b [%0], %1;" ::"r"(columns), "l"(descriptor()));
  }

  // For all the threads.
  __device__ void finish(u32 parity = 0) {
    if (is_issuer()) commit<kBlocks>(done);
    done.wait(parity);
  }
};

using Work = Workspace<1>;
using PairWork = Workspace<2>;

inline __device__ void wait_without_bound(Mbarrier& mbarrier) {
  while (!PREDICATE("mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0", "r"(mbarrier.address()))) {}
}

// A load that its warp has waited for.
inline __device__ u32 read(u32 address) {
  const u32 value = load(address);
  wait_for_loads();
  return value;
}
