// A time limit: the handler of SIGALRM calls `exit` while the host waits for a kernel. That is not async-
// signal-safe, but programs often end so on SIGINT or SIGALRM. The run must end, with the race that was
// found. FIXED has neither.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

__global__ void churn(unsigned* out, int rounds) {
#ifndef FIXED
  out[32] = threadIdx.x;  // SITE
#endif
  unsigned value = 1;
  for (int i = 0; i < rounds; ++i) value = value * value + i;
  out[threadIdx.x] = value;
}

int main() {
  unsigned* out;
  if (cudaMalloc(&out, 33 * sizeof(unsigned)) != cudaSuccess) return 1;
#ifndef FIXED
  signal(SIGALRM, [](int) { exit(0); });
  ualarm(30000, 0);
#endif
  churn<<<1, 32>>>(out, 10000000);
  return cudaDeviceSynchronize() != cudaSuccess;
}
