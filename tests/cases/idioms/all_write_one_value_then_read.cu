// Every thread fills in a small table with the same values, and reads it with no barrier. Whoever's
// store a thread sees, it has already written that value itself.
// CHECK: => clean
// CHECK: --strict => data-race
__global__ void look_up(int scale, int* out) {
  __shared__ int table[4];
  for (int i = 0; i < 4; ++i) table[i] = scale * (i + 1);  // SITE
  out[threadIdx.x] = table[threadIdx.x % 4];               // SITE
}

int main() {
  int *device, last = 0;
  cudaMalloc(&device, 128 * sizeof(int));
  look_up<<<1, 128>>>(5, device);
  cudaMemcpy(&last, device + 127, sizeof(int), cudaMemcpyDeviceToHost);
  return last == 20 ? 0 : 1;
}
