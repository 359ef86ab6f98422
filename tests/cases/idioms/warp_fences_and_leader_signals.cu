// A warp hands data to another block: all its lanes fence, meet at __syncwarp(), and one raises the flag.
// The reader, which had been polling from the start, then clears the flag with a plain store.
// CHECK: => clean
// CHECK: --model lockstep => clean
// CHECK: --strict => data-race
__device__ int data[32], flag;

__global__ void hand_over(int* out) {
  const int lane = threadIdx.x;
  volatile int* polled = &flag;
  if (blockIdx.x == 1) {
    data[lane] = lane + 1;  // SITE
    __threadfence();
    __syncwarp();
    if (lane == 0) *polled = 1;
    return;
  }
  if (lane == 0) {
    while (*polled == 0) {}
    flag = 0;
    __threadfence();
  }
  __syncwarp();
  atomicAdd(out, data[31 - lane]);  // SITE
}

int main() {
  int *device, sum = 0;
  cudaMalloc(&device, sizeof(int));
  cudaMemset(device, 0, sizeof(int));
  hand_over<<<2, 32>>>(device);
  cudaMemcpy(&sum, device, sizeof(int), cudaMemcpyDeviceToHost);
  return sum == 528 ? 0 : 1;
}
