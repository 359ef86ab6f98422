// The first thread to take a 16-bit lock returns with it. The lock shares its word with a count.
// CHECK: => deadlock
// CHECK: -DFIXED => clean

struct alignas(4) Guarded {
  unsigned short lock, count;
};

__device__ Guarded guarded = {0, 7};

__global__ void count_to(unsigned short limit) {
  while (atomicCAS(&guarded.lock, 0, 1) != 0) {}  // SITE
  __threadfence();
#ifndef FIXED
  if (guarded.count == limit) return;
#endif
  if (guarded.count < limit) ++guarded.count;
  __threadfence();
  atomicCAS(&guarded.lock, 1, 0);
}

int main() {
  count_to<<<2, 1>>>(7);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
