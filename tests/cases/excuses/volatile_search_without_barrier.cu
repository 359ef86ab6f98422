// A binary search of a volatile shared table, with no barrier after the table is refilled. The load decides
// when the loop ends, but it moves on each time: it is no poll.
// CHECK: => data-race
// CHECK: --strict => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 64;

__global__ void look_up(int* out) {
  __shared__ volatile int table[N];
  int t = threadIdx.x;
  table[t] = 0;
  __syncthreads();
  table[t] = 2 * t;  // SITE
#ifdef FIXED
  __syncthreads();
#endif
  int key = 2 * (N - 1 - t), low = 0, high = N;
  while (low < high) {
    int middle = (low + high) / 2;
    if (table[middle] < key)
      low = middle + 1;
    else
      high = middle;  // SITE
  }
  out[t] = low;
}

int main() {
  int h[N], *out;
  TRY(cudaMalloc(&out, sizeof h));
  look_up<<<1, N>>>(out);
  TRY(cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost));
  for (int t = 0; t < N; ++t)
    if (h[t] != N - 1 - t) return 1;
  return 0;
}
