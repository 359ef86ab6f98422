// A fence with `.sync_restrict` orders shared memory only, and the payload is in global memory.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void __cluster_dims__(2) hand_over(int* payload, int* out) {
  if (blockIdx.x == 0) *payload = 7;  // SITE
#ifdef FIXED
  asm volatile("fence.release.cluster;" ::: "memory");
#else
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#endif
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  asm volatile("barrier.cluster.wait;" ::: "memory");
  if (blockIdx.x == 1) *out = *payload;  // SITE
}

int main() {
  int h = 0, *words;
  TRY(cudaMalloc(&words, 8));
  TRY(cudaMemset(words, 0, 8));
  hand_over<<<2, 1>>>(words, words + 1);
  TRY(cudaMemcpy(&h, words + 1, 4, cudaMemcpyDeviceToHost));
  return h != 7;
}
