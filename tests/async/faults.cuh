// A program of faults runs the kernel that its first argument names, repaired if there is a second. The lines
// that the kernel's finding has to name are marked.
#pragma once

#include "device.cuh"

#define IN_PAIRS __cluster_dims__(2, 1, 1)

constexpr u32 kWords = 32;
constexpr u32 kBytes = 4 * kWords;
constexpr u32 kDataWords = 1024;

struct Fault {
  const char* name;
  void (*run)(bool repaired);
};

// No two words of the data are equal, so that no race is excused for its values.
template <auto kernel, u32 blocks, u32 threads>
void launch(bool repaired) {
  const DeviceArray<u32> data(noise<u32>(kDataWords));
  kernel<<<blocks, threads>>>(repaired, data);
  cudaDeviceSynchronize();
}

#define FAULT(kernel, blocks, threads) \
  Fault { #kernel, launch < kernel, blocks, threads> }

inline int run_fault(int argc, char** argv, std::initializer_list<Fault> faults) {
  for (const Fault& fault : faults) {
    if (argc < 2 || std::strcmp(argv[1], fault.name) != 0) continue;
    fault.run(argc > 2);
    return 0;
  }
  std::fprintf(stderr, "there is no such fault\n");
  return 2;
}

static __device__ u32 kept[1024];
static __device__ u32 flag;

// Gives a load a use.
inline __device__ void keep(u32 value) { kept[blockIdx.x * blockDim.x + threadIdx.x] = value; }

// These two fix which thread runs first, and order no memory.
inline __device__ void give_turn() { PTX("st.relaxed.gpu.u32 [%0], 1;" ::"l"(&flag)); }
inline __device__ void await_turn() {
  WAIT_UNTIL(PREDICATE(".reg .u32 v; ld.relaxed.gpu.u32 v, [%1]; setp.ne.u32 p, v, 0", "l"(&flag)));
}

inline __device__ void release_flag() { PTX("red.release.gpu.add.u32 [%0], 1;" ::"l"(&flag)); }
inline __device__ void acquire_flag(u32 releases = 1) {
  WAIT_UNTIL(
      PREDICATE(".reg .u32 v; ld.acquire.gpu.u32 v, [%1]; setp.eq.u32 p, v, %2", "l"(&flag), "r"(releases)));
}

inline __device__ void set_up(Mbarrier& mbarrier, u32 count) {
  if (threadIdx.x == 0) mbarrier.init(count);
  __syncthreads();
}

inline __device__ void bulk_load(void* to, const void* from, Mbarrier& full, u32 bytes = kBytes) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          shared_address(to)),
      "l"(from), "r"(bytes), "r"(full.address()));
}

inline __device__ void bulk_store(void* to, const void* from, u32 bytes = kBytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(shared_address(from)),
      "r"(bytes));
}

// Of 16 bytes, with zeros after those of the source.
inline __device__ void small_copy(void* to, const void* from, u32 source_bytes = 16) {
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
      "r"(source_bytes));
}

inline __device__ void finish_small_copies() { PTX("cp.async.wait_all;" ::); }

// Leaves it ready for a bulk copy by any thread.
inline __device__ void fill(void* tile, u32 bytes = kBytes) {
  mark_untouched(tile, bytes);
  __syncthreads();
}

inline __device__ void invalidate(Mbarrier& mbarrier) {
  PTX("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(mbarrier.address()));
}

inline __device__ void wait_relaxed(Mbarrier& mbarrier) {
  WAIT_UNTIL(PREDICATE("mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 p, [%1], 0",
                       "r"(mbarrier.address())));
}

inline __device__ void relaxed_cluster_sync() {
  PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::);
}

inline __device__ void fence_cluster() { PTX("fence.acq_rel.cluster;" ::); }

inline __device__ void arrive_at_peer(Mbarrier& mbarrier, u32 rank) {
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(peer_address(&mbarrier, rank)));
}

inline __device__ void arrive_relaxed_at_peer(Mbarrier& mbarrier, u32 rank) {
  PTX("mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%0];" ::"r"(peer_address(&mbarrier, rank)));
}

inline __device__ void set_up_in_cluster(Mbarrier& mbarrier) {
  mbarrier.init(1);
  cluster_sync();
}

inline __device__ u32* in_peer(u32* pointer, u32 rank) {
  u32* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(pointer), "r"(rank));
  return mapped;
}

inline __device__ void send(u32* value, u32 rank, Mbarrier& full, u32 rank_of_full) {
  PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], 7, [%1];" ::"r"(
          peer_address(value, rank)),
      "r"(peer_address(&full, rank_of_full)));
}

constexpr u32 kFactorWords = 512;

// One tile serves as both factors.
struct Product {
  float sums[4] = {};

  __device__ static u64 descriptor_of(const u32* tile) {
    return shared_address(tile) >> 4 | u64{8} << 16 | u64{16} << 32;
  }

  __device__ void issue(const u32* tile) {
    if constexpr (kIsSm90a) {
      PTX("wgmma.fence.sync.aligned;"
          "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "l"(descriptor_of(tile)));
    }
  }

  __device__ void issue_sparse(const u32* a, const u32* b) {
    if constexpr (kIsSm90a) {
      PTX("wgmma.fence.sync.aligned;"
          "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, %6, 0, 1, 1, 1, 0, "
          "0;"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "l"(descriptor_of(a)), "l"(descriptor_of(b)), "r"(0x44444444));
    }
  }

  __device__ void commit() {
    if constexpr (kIsSm90a) PTX("wgmma.commit_group.sync.aligned;" ::);
  }

  template <int pending = 0>
  __device__ void wait() {
    if constexpr (kIsSm90a) PTX("wgmma.wait_group.sync.aligned %1;" : "+f"(sums[0]) : "n"(pending));
  }

  __device__ void use() const { keep(__float_as_uint(sums[0])); }
};
