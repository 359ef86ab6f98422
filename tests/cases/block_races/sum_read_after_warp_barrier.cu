// Every thread adds to a shared sum, but only a warp's barrier comes before thread 0 reads it. The
// answer is right whenever the other warp happens to run first.
// CHECK: => data-race
// CHECK: -DFIXED => clean
__global__ void count_threads(int* out) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, 1);  // SITE
#ifdef FIXED
  __syncthreads();
#else
  __syncwarp();
#endif
  if (threadIdx.x == 0) *out = sum;  // SITE
}

int main() {
  int *device, count = 0;
  cudaMalloc(&device, sizeof(int));
  count_threads<<<1, 64>>>(device);
  cudaMemcpy(&count, device, sizeof(int), cudaMemcpyDeviceToHost);
  return count == 64 ? 0 : 1;
}
