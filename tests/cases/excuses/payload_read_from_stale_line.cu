// The receiver reads a mailbox's size, asks for a message, polls with an atomic and reads the message with no
// fence. The first read left that line in its multiprocessor's cache, and only a fence drops it.
// CHECK: => data-race
// CHECK: -DFIXED => clean

struct Mailbox {
  int size, message;
};
__device__ int asked, ready;

__global__ void exchange(Mailbox* box, int* out) {
  if (blockIdx.x == 0) {
    atomicExch(&asked, box->size);
    while (atomicAdd(&ready, 0) == 0) {}
#ifdef FIXED
    __threadfence();
#endif
    *out = box->message;  // SITE
  } else if (blockIdx.x == gridDim.x - 1) {
    while (atomicAdd(&asked, 0) == 0) {}
    box->message = 42;  // SITE
    __threadfence();
    atomicExch(&ready, 1);
  }
}

int main() {
  Mailbox empty{4, 0}, *box;
  int got = 0, *out;
  cudaMalloc(&box, sizeof empty);
  cudaMalloc(&out, sizeof got);
  cudaMemcpy(box, &empty, sizeof empty, cudaMemcpyHostToDevice);
  exchange<<<4, 1>>>(box, out);
  cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  return cudaGetLastError() != cudaSuccess || got != 42;
}
