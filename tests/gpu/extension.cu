// The device code of train.py's extension. With -DRACY a barrier is missing.
constexpr int kWidth = 128;

__global__ void centre_rows(const float* in, float* out) {
  __shared__ float row[kWidth];
  const int index = blockIdx.x * kWidth + threadIdx.x;
  row[threadIdx.x] = in[index];  // the store
#ifndef RACY
  __syncthreads();
#endif
  float sum = 0;
  for (int column = 0; column < kWidth; ++column) sum += row[column];  // the load
  out[index] = in[index] - sum / kWidth;
}

void launch_centre_rows(const float* in, float* out, int rows, void* stream) {
  centre_rows<<<rows, kWidth, 0, static_cast<cudaStream_t>(stream)>>>(in, out);
}
