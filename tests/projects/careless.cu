// Never asks whether its calls worked.
__global__ void collide(int* cell) { *cell = threadIdx.x; }

int main() {
  int* cell = nullptr;
  cudaStream_t launcher, freer;
  cudaStreamCreate(&launcher);
  cudaStreamCreate(&freer);
  cudaGraph_t graph;
  cudaStreamBeginCapture(launcher, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&cell, sizeof(int), launcher);
  collide<<<1, 2, 0, launcher>>>(cell);
  cudaStreamEndCapture(launcher, &graph);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  for (int round = 0; round < 2; ++round) {
    cudaGraphLaunch(executable, launcher);
    cudaStreamSynchronize(launcher);
    cudaFreeAsync(cell, freer);  // the next launch does not wait for this
  }
  collide<<<1, 2048>>>(cell);  // too many threads
}
