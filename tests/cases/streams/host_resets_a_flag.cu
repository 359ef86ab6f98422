// Every thread stores 1, and then the host sets the word back to 0. So when one block of the next launch
// stores 1 again, that changes what the other block may read.
// CHECK: => data-race
// CHECK: -DFIXED => clean

__global__ void raise_flag(int* flag) { *flag = 1; }

__global__ void read_and_raise(int* flag, int* out) {
  if (blockIdx.x == 0) {
    *out = *flag;  // SITE
  } else {
    *flag = 1;  // SITE
  }
}

int main() {
  int *flag, *out;
  cudaMallocHost(&flag, sizeof(int));
  cudaMalloc(&out, sizeof(int));
  cudaStream_t stream, other;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  int* unrelated;
  cudaMalloc(&unrelated, sizeof(int));
  cudaMemsetAsync(unrelated, 0, sizeof(int), other);
  raise_flag<<<1, 64, 0, stream>>>(flag);
  cudaStreamSynchronize(stream);
#ifndef FIXED
  *flag = 0;
#endif
  read_and_raise<<<2, 1, 0, stream>>>(flag, out);
  return cudaDeviceSynchronize() != cudaSuccess || *flag != 1;
}
