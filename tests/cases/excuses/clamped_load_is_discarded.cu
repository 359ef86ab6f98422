// To unroll without branches, loads past the end are clamped to the last element, and their values are thrown
// away.
// CHECK: => clean
constexpr int n = 203, unroll = 4;

__global__ void halve(float* y, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x * unroll) {
    float held[unroll];
#pragma unroll
    for (int u = 0; u < unroll; u++) held[u] = y[min(count - 1, i + u * (int)blockDim.x)];
#pragma unroll
    for (int u = 0; u < unroll; u++)
      if (i + u * blockDim.x < count) y[i + u * blockDim.x] = held[u] * 0.5f;
  }
}

int main() {
  float host[n], *y;
  for (int i = 0; i < n; i++) host[i] = 2 * i + 2;
  cudaMalloc(&y, sizeof host);
  cudaMemcpy(y, host, sizeof host, cudaMemcpyHostToDevice);
  halve<<<1, 128>>>(y, n);
  cudaMemcpy(host, y, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; i++)
    if (host[i] != i + 1) return 1;
}
