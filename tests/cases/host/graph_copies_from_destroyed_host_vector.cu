// A captured copy keeps the address of its host source, a vector that is gone before the graph runs.
// CHECK: => invalid-access
// CHECK: -DFIXED => clean
#include <vector>

constexpr int kRank = 16;

__global__ void double_strides(const int* strides, int* out) { out[threadIdx.x] = 2 * strides[threadIdx.x]; }

void enqueue(int* d_strides, int* d_out, cudaStream_t stream) {
#ifdef FIXED
  static
#endif
      std::vector<int>
          strides(kRank);
  for (int i = 0; i < kRank; ++i) strides[i] = i + 1;
  cudaMemcpyAsync(d_strides, strides.data(), kRank * sizeof(int), cudaMemcpyHostToDevice, stream);  // SITE
  double_strides<<<1, kRank, 0, stream>>>(d_strides, d_out);
}

int main() {
  int out[kRank], *d_strides, *d_out;
  cudaMalloc(&d_strides, sizeof out);
  cudaMalloc(&d_out, sizeof out);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t step;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  enqueue(d_strides, d_out, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&step, graph);
  cudaGraphLaunch(step, stream);  // SITE
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kRank; ++i)
    if (out[i] != 2 * (i + 1)) return 1;
  return 0;
}
