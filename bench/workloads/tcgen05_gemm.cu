// The product of wgmma_gemm.cu, as Blackwell's libraries write it: the two blocks of a pair each load half of
// A and half of B into a ring of stages, one thread multiplies for both with `tcgen05.mma`, and four warps of
// each block take the sums out of tensor memory. `scale` multiplies the passes.
#include <cuda.h>
#include <cuda_fp16.h>

#include "workload.h"

constexpr int kSide = 1024, kTile = 128, kDepth = 64, kSteps = kSide / kDepth, kStages = 4, kPair = 2;
constexpr int kBand = kTile / kPair, kLanes = 128, kLoader = kLanes, kIssuer = kLanes + wl::kWarpSize;

struct Stage {
  half a[kTile][kDepth], b[kBand][kDepth];
};

struct Ring {
  Stage stages[kStages];
  uint64_t full[kStages], empty[kStages], done;
  uint32_t columns;
};

__device__ uint32_t address_of(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ void wait(const uint64_t& mbarrier, int parity) {
  for (int has_ended = 0; !has_ended;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, "
        "p; }"
        : "=r"(has_ended)
        : "r"(address_of(&mbarrier)), "r"(parity)
        : "memory");
  }
}

// The bytes count on the mbarrier of the even block.
__device__ void load(half* to, const CUtensorMap& map, int k, int row, uint64_t& mbarrier) {
  asm volatile(
      "{ .reg .u32 even; mapa.shared::cluster.u32 even, %4, 0;"
      "  cp.async.bulk.tensor.2d.cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes"
      "  [%0], [%1, {%2, %3}], [even]; }" ::"r"(address_of(to)),
      "l"(&map), "r"(k), "r"(row), "r"(address_of(&mbarrier))
      : "memory");
}

__device__ void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// K-major with the 128-byte swizzle, so that groups of eight rows are 1024 bytes apart.
__device__ uint64_t descriptor_of(const half* first) {
  return (address_of(first) & 0x3FFFF) >> 4 | uint64_t{1024 >> 4} << 32 | uint64_t{1} << 46 |
         uint64_t{2} << 61;
}

__device__ void multiply(uint32_t sums, const half* a, const half* b, int adds) {
  constexpr uint32_t kSingleSums = 1 << 4, kShape = kTile / 8 << 17 | kPair * kTile / 16 << 24;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %4, 0; tcgen05.mma.cta_group::2.kind::f16 [%0], %1, %2, %3, p; }" ::"r"(
          sums),
      "l"(descriptor_of(a)), "l"(descriptor_of(b)), "r"(kSingleSums | kShape), "r"(adds)
      : "memory");
}

__device__ void commit_to_pair(uint64_t& mbarrier) {
  asm volatile(
      "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;" ::
          "r"(address_of(&mbarrier)),
      "h"(uint16_t{3})
      : "memory");
}

__device__ void produce(Ring& ring, const CUtensorMap& a, const CUtensorMap& b) {
  const int rank = blockIdx.x % kPair;
  for (int step = 0; step < kSteps; ++step) {
    Stage& stage = ring.stages[step % kStages];
    uint64_t& full = ring.full[step % kStages];
    wait(ring.empty[step % kStages], (step / kStages + 1) % 2);
    if (rank == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(&full)),
                   "n"(kPair * sizeof stage)
                   : "memory");
    }
    for (int row = 0; row < kTile; row += kBand)
      load(stage.a[row], a, step * kDepth, blockIdx.x * kTile + row, full);
    load(stage.b[0], b, step * kDepth, blockIdx.y * kTile + rank * kBand, full);
  }
}

__device__ void issue(Ring& ring) {
  for (int step = 0; step < kSteps; ++step) {
    const Stage& stage = ring.stages[step % kStages];
    wait(ring.full[step % kStages], step / kStages % 2);
    for (int k = 0; k < kDepth; k += 16) multiply(ring.columns, &stage.a[0][k], &stage.b[0][k], step + k);
    commit_to_pair(ring.empty[step % kStages]);
  }
  commit_to_pair(ring.done);
}

__device__ void write_out(Ring& ring, float* c) {
  wait(ring.done, 0);
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
  const uint32_t quarter = ring.columns + (threadIdx.x / wl::kWarpSize * wl::kWarpSize << 16);
  float* const row = c + (blockIdx.x * kTile + threadIdx.x) * kSide + blockIdx.y * kTile;
  for (int column = 0; column < kTile; column += 4) {
    float4 sums;
    asm volatile(
        "tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0, %1, %2, %3}, [%4]; tcgen05.wait::ld.sync.aligned;"
        : "=f"(sums.x), "=f"(sums.y), "=f"(sums.z), "=f"(sums.w)
        : "r"(quarter + column)
        : "memory");
    *reinterpret_cast<float4*>(row + column) = sums;
  }
}

// C is A times the transpose of B.
__global__ void __cluster_dims__(kPair)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c) {
  extern __shared__ __align__(1024) Ring rings[];
  Ring& ring = rings[0];
  const bool owns_columns = threadIdx.x >= kIssuer;
  if (threadIdx.x <= 2 * kStages)
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(ring.full) + 8 * threadIdx.x)
                 : "memory");
  sync_cluster();
  if (owns_columns) {
    asm volatile(
        "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(address_of(&ring.columns)),
        "n"(kTile)
        : "memory");
  }
  __syncthreads();
  if (threadIdx.x == kLoader) produce(ring, a, b);
  if (threadIdx.x == kIssuer && blockIdx.x % kPair == 0) issue(ring);
  if (threadIdx.x < kLanes) write_out(ring, c);
  sync_cluster();
  if (owns_columns)
    asm volatile("tcgen05.dealloc.cta_group::2.sync.aligned.b32 %0, %1;" ::"r"(ring.columns), "n"(kTile)
                 : "memory");
}

static CUtensorMap map_of(half* matrix) {
  void* encode = nullptr;
  CUDA_CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
  const cuuint64_t sizes[] = {kSide, kSide}, pitch = kSide * sizeof(half);
  const cuuint32_t box[] = {kDepth, kBand}, steps[] = {1, 1};
  CUtensorMap map;
  CUDA_CHECK(static_cast<cudaError_t>(reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &pitch, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)));
  return map;
}

int main(int argc, char** argv) {
  const int passes = wl::parse_scale(argc, argv);
  wl::Rng rng(15);
  std::vector<half> a(kSide * kSide), b(kSide * kSide);
  for (std::vector<half>* matrix : {&a, &b}) {
    for (half& entry : *matrix) entry = static_cast<float>(rng.between(-8, 8));
  }
  wl::DeviceArray<half> d_a(a), d_b(b);
  wl::DeviceArray<float> d_c(kSide * kSide);
  const CUtensorMap map_a = map_of(d_a.get()), map_b = map_of(d_b.get());
  CUDA_CHECK(cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Ring)));

  wl::KernelTimer timer;
  for (int pass = 0; pass < passes; ++pass) {
    gemm<<<dim3(kSide / kTile, kSide / kTile), kIssuer + wl::kWarpSize, sizeof(Ring)>>>(map_a, map_b,
                                                                                        d_c.get());
    CUDA_CHECK(cudaGetLastError());
  }
  const double ms = timer.stop_ms();

  const std::vector<float> c = wl::download(d_c);
  bool ok = true;
  for (int sample = 0; sample < 4096; ++sample) {
    const int row = rng.below(kSide), column = rng.below(kSide);
    float expected = 0;
    for (int k = 0; k < kSide; ++k)
      expected += static_cast<float>(a[row * kSide + k]) * static_cast<float>(b[column * kSide + k]);
    ok &= c[row * kSide + column] == expected;
  }
  return wl::report("tcgen05_gemm", ok, wl::fnv1a(c), ms);
}
