// The `tcgen05` instructions that most kernels here need. A form that only one scenario is about is spelled
// there.
#pragma once

#include "../async/device.cuh"

constexpr u32 kLanes = 128;
constexpr u32 kColumns = 512;

// The first lane of this warp's quarter, as part of an address.
inline __device__ u32 own_quarter() { return threadIdx.x / 32 % 4 * 32 << 16; }

inline __device__ void fence_before_sync() { PTX("tcgen05.fence::before_thread_sync;" ::); }
inline __device__ void fence_after_sync() { PTX("tcgen05.fence::after_thread_sync;" ::); }

inline __device__ void hand_over() {
  fence_before_sync();
  __syncthreads();
  fence_after_sync();
}

inline __device__ u32 load(u32 address) {
  u32 value;
  PTX("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(address));
  return value;
}

inline __device__ void store(u32 address, u32 value) {
  PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address), "r"(value));
}

inline __device__ void wait_for_loads() { PTX("tcgen05.wait::ld.sync.aligned;" ::); }
inline __device__ void wait_for_stores() { PTX("tcgen05.wait::st.sync.aligned;" ::); }

template <int kBlocks = 1>
__device__ void allocate(u32& address, u32 count) {
  PTX("tcgen05.alloc.cta_group::%2.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(shared_address(&address)),
      "r"(count), "n"(kBlocks));
}

template <int kBlocks = 1>
__device__ void deallocate(u32 address, u32 count) {
  PTX("tcgen05.dealloc.cta_group::%2.sync.aligned.b32 %0, %1;" ::"r"(address), "r"(count), "n"(kBlocks));
}

template <int kBlocks = 1>
__device__ void commit(Mbarrier& mbarrier, u16 ranks = (1 << kBlocks) - 1) {
  if constexpr (kBlocks == 1) {
    PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
        mbarrier.address()));
  } else {
    PTX("tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], "
        "%1;" ::"r"(mbarrier.address()),
        "h"(ranks));
  }
}

// The strides are in bytes.
inline __host__ __device__ u64 matrix_descriptor(u32 start, u32 leading, u32 stride, u64 swizzle = 0) {
  return (start & 0x3FFFF) >> 4 | leading >> 4 << 16 | u64{stride >> 4} << 32 | u64{1} << 46 | swizzle << 61;
}

// Without the types, which are then halves, and single precision for the sums.
inline __host__ __device__ u32 shape_descriptor(u32 m, u32 n) { return 1 << 4 | n / 8 << 17 | m / 16 << 24; }
