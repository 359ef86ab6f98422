// cudaMemset on managed memory returns only when it has ended (seen on an H100), so another stream may follow
// at once.
// CHECK: => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 64;

__global__ void add_one(int* data) { data[threadIdx.x] += 1; }

int main() {
  int* data;
  cudaStream_t stream;
  TRY(cudaMallocManaged(&data, N * sizeof(int)));
  TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int i = 0; i < N; ++i) data[i] = 5;
  TRY(cudaMemset(data, 0, N * sizeof(int)));
  add_one<<<1, N, 0, stream>>>(data);
  TRY(cudaDeviceSynchronize());
  for (int i = 0; i < N; ++i)
    if (data[i] != 1) return 1;
  return 0;
}
