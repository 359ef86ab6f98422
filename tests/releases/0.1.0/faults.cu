// The program that the other files here were made from. They name its lines, so it is never changed.
#include <cassert>
#include <cstdio>

__device__ int table[4] = {10, 20, 30, 40};
__constant__ int factor = 3;

// It needs all that a saved launch holds: parameters, variables, and written, unwritten and freed memory.
__global__ void three_faults(int* data, int* freed, int index, cudaTextureObject_t texture) {
  extern __shared__ int latest[];
  if (threadIdx.x == 0) {
    printf("%d %d %d\n", table[index] * factor, data[1], tex1Dfetch<int>(texture, 0));
    if (data[2] != 0) data[3] = 1;
    freed[0] = 1;
  }
  if (threadIdx.x % 32 == 0) latest[0] = threadIdx.x;
}

// Two warps can both see the last ticket, but not under the base schedule.
__global__ void sell(int* tickets) {
  if (threadIdx.x % 32 != 0 || atomicAdd(tickets, 0) == 0) return;
  const int before = atomicSub(tickets, 1);
  assert(before > 0);
}

__global__ void wait_for_nobody(volatile int* flag) {
  while (*flag == 0) {}
}

int main() {
  const int known[2] = {1, 7};
  int *data, *freed, *flag;
  cudaMalloc(&data, 4 * sizeof(int));
  cudaMalloc(&freed, sizeof(int));
  cudaMalloc(&flag, sizeof(int));
  cudaFree(freed);
  cudaMemcpy(data, known, sizeof known, cudaMemcpyHostToDevice);
  cudaMemset(flag, 0, sizeof(int));

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {data, cudaCreateChannelDesc<int>(), sizeof known};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);

  three_faults<<<1, 64, sizeof(int)>>>(data, freed, 2, texture);
  sell<<<1, 64>>>(data);
  if (cudaDeviceSynchronize() != cudaSuccess) return 0;
  wait_for_nobody<<<1, 1>>>(flag);
  cudaDeviceSynchronize();
}
