// For an empty tile the computing warp only arrives at the barrier that ends the tile. With two empty
// tiles in a row it can arrive twice before the loading warp has come once.
// CHECK: => barrier-misuse|deadlock
// CHECK: -DFIXED => clean

constexpr int kTiles = 4;

__device__ void meet(int id) { asm volatile("barrier.sync %0, 64;" ::"r"(id) : "memory"); }    // SITE
__device__ void pass(int id) { asm volatile("barrier.arrive %0, 64;" ::"r"(id) : "memory"); }  // SITE

__global__ void attend(const int* lengths, int* out) {
  __shared__ int tile[32];
  constexpr int kLoaded = 1, kEnded = 2;
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    for (int t = 0; t < kTiles; ++t) {
      if (lengths[t] > 0) {
        tile[lane] = lengths[t] + lane;
        meet(kLoaded);
      }
      meet(kEnded);  // SITE
    }
  } else {
    int sum = 0;
    for (int t = 0; t < kTiles; ++t) {
      if (lengths[t] == 0) {
#ifdef FIXED
        meet(kEnded);
#else
        pass(kEnded);  // SITE
#endif
        continue;
      }
      meet(kLoaded);  // SITE
      sum += tile[31 - lane];
      meet(kEnded);
    }
    out[lane] = sum;
  }
}

int main() {
  const int lengths[kTiles] = {5, 0, 0, 6};
  int out[32], *d_lengths, *d_out;
  cudaMalloc(&d_lengths, sizeof lengths);
  cudaMalloc(&d_out, sizeof out);
  cudaMemcpy(d_lengths, lengths, sizeof lengths, cudaMemcpyHostToDevice);
  attend<<<1, 64>>>(d_lengths, d_out);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < 32; ++i)
    if (out[i] != 11 + 2 * (31 - i)) return 1;
  return 0;
}
