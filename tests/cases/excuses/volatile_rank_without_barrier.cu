// A rank sort in volatile shared memory, with no barrier after the keys are stored. The loads reach the
// output only through a comparison (or, with INDEX, as an address), which makes them no hint.
// CHECK: => data-race
// CHECK: -DINDEX => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 64;

__global__ void rank_keys(const int* keys, int* out) {
  __shared__ volatile int tile[N];
  int t = threadIdx.x, mine = keys[t], rank = 0;
  tile[t] = 0;
  __syncthreads();
  tile[t] = mine;  // SITE
#ifdef FIXED
  __syncthreads();
#endif
#ifdef INDEX
  rank = keys[tile[N - 1 - t]];  // SITE
#else
  for (int j = 0; j < N; ++j) rank += tile[j] < mine;  // SITE
#endif
  out[t] = rank;
}

int main() {
  int h[N], *keys, *out;
  for (int t = 0; t < N; ++t) h[t] = N - 1 - t;
  TRY(cudaMalloc(&keys, sizeof h));
  TRY(cudaMemcpy(keys, h, sizeof h, cudaMemcpyHostToDevice));
  TRY(cudaMalloc(&out, sizeof h));
  rank_keys<<<1, N>>>(keys, out);
  TRY(cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost));
  for (int t = 0; t < N; ++t)
    if (h[t] != N - 1 - t) return 1;
  return 0;
}
