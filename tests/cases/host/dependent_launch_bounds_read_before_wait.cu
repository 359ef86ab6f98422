// An overlapped kernel reads its bounds first and waits for the kernel that writes them afterwards.
// That kernel has no trigger, but its end alone does not make its writes visible.
// CHECK: => data-race
// CHECK: -DFIXED => clean

constexpr int kThreads = 32;

__global__ void split(int* starts, int* keys) {
  starts[threadIdx.x] = kThreads - 1 - threadIdx.x;  // SITE
  keys[threadIdx.x] = 10 * threadIdx.x;
}

__global__ void gather(const int* starts, const int* keys, int* out) {
#ifdef FIXED
  cudaGridDependencySynchronize();
#endif
  const int start = starts[threadIdx.x];  // SITE
  cudaGridDependencySynchronize();
  out[threadIdx.x] = keys[start];
}

template <class... Parameters, class... Arguments>
void launch_overlapped(void (*kernel)(Parameters...), int threads, cudaStream_t stream,
                       Arguments... arguments) {
  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {dim3(1), dim3(threads), 0, stream, &overlap, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

int main() {
  int out[kThreads], *d;
  cudaMalloc(&d, 3 * sizeof out);
  cudaMemset(d, 0, 3 * sizeof out);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  split<<<1, kThreads, 0, stream>>>(d, d + kThreads);
  launch_overlapped(gather, kThreads, stream, d, d + kThreads, d + 2 * kThreads);
  cudaMemcpy(out, d + 2 * kThreads, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kThreads; ++i)
    if (out[i] != 10 * (kThreads - 1 - i)) return 1;
  return 0;
}
