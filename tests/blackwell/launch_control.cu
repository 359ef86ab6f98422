// Persistent kernels that cancel clusters. Each block's work has to be done once, by itself or by another.
#include <algorithm>

#include "launch_control.cuh"

constexpr u32 kThreads = 64;

static __device__ u32 index_of(dim3 block) { return (block.z * gridDim.y + block.y) * gridDim.x + block.x; }

// Each thread counts its visit, and notes its own block.
template <bool is_atomic = false>
static __device__ void work_for(dim3 block, u32* visits, u32* workers) {
  const u32 place = index_of(block) * kThreads + threadIdx.x;
  is_atomic ? atomicAdd(&visits[place], 1) : ++visits[place];
  workers[place] = index_of(blockIdx);
}

template <bool is_atomic, u32 most_requests>
__global__ void take_over(u32* visits, u32* workers) {
  __shared__ Request request;
  if (threadIdx.x == 0) request.answered.init(1);
  dim3 block = blockIdx;
  for (u32 requests = 0;; ++requests) {
    __syncthreads();
    if (requests == most_requests) return work_for<is_atomic>(block, visits, workers);
    if (threadIdx.x == 0) request.send();
    work_for<is_atomic>(block, visits, workers);
    request.answered.wait(requests % 2);
    if (!request.read(block)) return;
    fence_async();
  }
}

// It is ordered as the PTX ISA's example is, by restricted fences round a relaxed barrier.
__global__ void __cluster_dims__(2, 2, 1) take_over_clusters(u32* visits, u32* workers) {
  __shared__ Request request;
  if (threadIdx.x == 0) request.answered.init(1);
  cluster_sync();
  dim3 first(blockIdx.x / 2 * 2, blockIdx.y / 2 * 2, blockIdx.z);
  for (u32 phase = 0;; phase ^= 1) {
    if (threadIdx.x == 0) request.answered.arrive_expecting(sizeof request.response);
    if (threadIdx.x == 0 && cluster_rank() == 0) {
      PTX("clusterlaunchcontrol.try_cancel.async.mbarrier::complete_tx::bytes.multicast::cluster::all.b128"
          " [%0], [%1];" ::"l"(&request.response),
          "l"(&request.answered));
    }
    work_for({first.x + blockIdx.x % 2, first.y + blockIdx.y % 2, first.z}, visits, workers);
    request.answered.wait_for_peers(phase);
    const bool is_cancelled = request.read(first);
    PTX("fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;"
        "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
        "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;" ::);
    if (!is_cancelled) return;
  }
}

// Returns how many blocks started.
static u32 expect_one_visit_each(void (*kernel)(u32*, u32*), dim3 grid) {
  const u32 count = grid.x * grid.y * grid.z * kThreads;
  const DeviceArray<u32> visits(Words(count, 0)), workers(count);
  kernel<<<grid, kThreads>>>(visits, workers);
  EXPECT(visits.holds(Words(count, 1)));
  Words started(count);
  EXPECT_OK(cudaMemcpy(started.data(), workers, 4 * count, cudaMemcpyDeviceToHost));
  std::sort(started.begin(), started.end());
  return std::unique(started.begin(), started.end()) - started.begin();
}

// A GPU would cancel nothing in grids so small. The simulator has to, or that code would go unchecked.
static void blocks() {
  EXPECT(expect_one_visit_each(take_over<false, 100>, {5, 3, 2}) <= 15);
  EXPECT(expect_one_visit_each(take_over<true, 100>, {5, 3, 2}) <= 15);
}

// What nobody cancels starts after all.
static void one_request_for_each_block() { EXPECT(expect_one_visit_each(take_over<false, 1>, 25) < 25); }

static void fewest_blocks() {
  EXPECT(expect_one_visit_each(take_over<false, 100>, 1) == 1);
  EXPECT(expect_one_visit_each(take_over<false, 100>, 2) == 2);
}

static void clusters() { EXPECT(expect_one_visit_each(take_over_clusters, {6, 4, 2}) <= 24); }

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(blocks), SCENARIO(one_request_for_each_block), SCENARIO(fewest_blocks), SCENARIO(clusters)});
}
