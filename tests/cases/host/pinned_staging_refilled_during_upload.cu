// Each step refills one pinned buffer and uploads it asynchronously. Nothing waits for the last
// step's upload, which may still be reading the buffer.
// CHECK: => data-race
// CHECK: -DFIXED => clean

constexpr int kRows = 64, kSteps = 4;

__global__ void add_lengths(const int* lengths, int* totals) { totals[threadIdx.x] += lengths[threadIdx.x]; }

int main() {
  int *staging, *d_lengths, *d_totals, totals[kRows];
  cudaMallocHost(&staging, sizeof totals);
  cudaMalloc(&d_lengths, sizeof totals);
  cudaMalloc(&d_totals, sizeof totals);
  cudaStream_t stream;
  cudaEvent_t uploaded;
  cudaStreamCreate(&stream);
  cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming);
  cudaMemsetAsync(d_totals, 0, sizeof totals, stream);
  for (int step = 1; step <= kSteps; ++step) {
#ifdef FIXED
    cudaEventSynchronize(uploaded);
#endif
    for (int r = 0; r < kRows; ++r) staging[r] = step * r;                               // SITE
    cudaMemcpyAsync(d_lengths, staging, sizeof totals, cudaMemcpyHostToDevice, stream);  // SITE
    cudaEventRecord(uploaded, stream);
    add_lengths<<<1, kRows, 0, stream>>>(d_lengths, d_totals);
  }
  cudaMemcpy(totals, d_totals, sizeof totals, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int r = 0; r < kRows; ++r)
    if (totals[r] != r * kSteps * (kSteps + 1) / 2) return 1;
  return 0;
}
