// An overlapped kernel takes its input as const __restrict__, so it is read through the read-only
// cache. The kernel ahead writes it during this one's life, and the wait does not order such a load.
// CHECK: => data-race
// CHECK: -DFIXED => clean

#ifdef FIXED
#define UNALIASED
#else
#define UNALIASED __restrict__
#endif

constexpr int kThreads = 64;

__global__ void find_limits(int* limits) {
  cudaTriggerProgrammaticLaunchCompletion();
  limits[threadIdx.x] = threadIdx.x + 2;  // SITE
}

__global__ void use_limits(const int* UNALIASED limits, int* UNALIASED out) {
  cudaGridDependencySynchronize();
  out[threadIdx.x] = 5 * limits[threadIdx.x];  // SITE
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
  int out[kThreads], *d_limits, *d_out;
  cudaMalloc(&d_limits, sizeof out);
  cudaMalloc(&d_out, sizeof out);
  cudaMemset(d_limits, 0, sizeof out);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  find_limits<<<1, kThreads, 0, stream>>>(d_limits);
  launch_overlapped(use_limits, kThreads, stream, d_limits, d_out);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kThreads; ++i)
    if (out[i] != 5 * (i + 2)) return 1;
  return 0;
}
