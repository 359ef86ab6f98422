#include <cstdio>

__global__ void count_odd(int items) {
  __shared__ int odd;
  int lane = threadIdx.x;
#ifdef FIXED
  unsigned mask = __ballot_sync(0xffffffff, lane < items);
#else
  unsigned mask = 0xffffffff;
#endif
  if (lane < items) {
    unsigned votes = __ballot_sync(mask, lane % 2 == 1);
    if (lane == 0) odd = __popc(votes);
  }
  __syncthreads();
  if (lane == 31) printf("%d are odd\n", odd);
}

int main() {
  count_odd<<<1, 32>>>(20);
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
