// A kernel reads a mailbox's size, polls with no fence, and reads the message from the same cache line. The
// sender is a longer kernel on another stream.
// CHECK: => data-race
// CHECK: -DFIXED => clean
struct Mailbox {
  int size, message;
};
__device__ Mailbox box{4, 0};
__device__ int asked, ready, received;

__global__ void receive() {
  atomicExch(&asked, box.size);
  while (atomicAdd(&ready, 0) == 0) {}
#ifdef FIXED
  __threadfence();
#endif
  received = box.message;  // SITE
}

__global__ void send(unsigned hash) {
  while (atomicAdd(&asked, 0) == 0) {}
#pragma unroll
  for (int round = 0; round < 100; ++round) hash = (hash ^ hash >> 7) * 31;
  box.message = hash | 1;  // SITE
  __threadfence();
  atomicExch(&ready, 1);
}

int main() {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  receive<<<1, 1, 0, first>>>();
  send<<<1, 1, 0, second>>>(1);
  int got = 0;
  cudaMemcpyFromSymbol(&got, received, sizeof got);
  return got == 0;
}
