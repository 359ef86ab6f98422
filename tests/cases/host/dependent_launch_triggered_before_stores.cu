// Correct, though reviewers often flag it: each kernel lets the next one start before it has stored
// anything. The next one's wait lasts until the whole kernel has ended, not just until its trigger.
// CHECK: => clean

constexpr int kThreads = 64, kPasses = 4;

__global__ void rotate(const int* in, int* out) {
  cudaGridDependencySynchronize();
  const int value = in[(threadIdx.x + 1) % kThreads];
  cudaTriggerProgrammaticLaunchCompletion();
  out[threadIdx.x] = value;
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
  int values[kThreads], *d[2];
  for (int i = 0; i < kThreads; ++i) values[i] = i;
  for (int*& buffer : d) cudaMalloc(&buffer, sizeof values);
  cudaMemcpy(d[0], values, sizeof values, cudaMemcpyHostToDevice);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  for (int pass = 0; pass < kPasses; ++pass)
    launch_overlapped(rotate, kThreads, stream, d[pass % 2], d[1 - pass % 2]);
  cudaMemcpy(values, d[kPasses % 2], sizeof values, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kThreads; ++i)
    if (values[i] != (i + kPasses) % kThreads) return 1;
  return 0;
}
