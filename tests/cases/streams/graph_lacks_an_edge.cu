// A graph clears a counter and adds to it, but the kernel's node does not depend on the memset's.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

__global__ void count(int* total) { atomicAdd(total, 1); }  // SITE

int main() {
  int *total, result = 0;
  cudaMalloc(&total, sizeof(int));
  cudaGraph_t graph;
  cudaGraphNode_t clear, add;
  cudaGraphCreate(&graph, 0);
  const cudaMemsetParams zero{total, 0, 0, sizeof(int), 1, 1};
  cudaGraphAddMemsetNode(&clear, graph, nullptr, 0, &zero);
  void* arguments[] = {&total};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(count), 1, 32, 0, arguments, nullptr};
#ifdef FIXED
  cudaGraphAddKernelNode(&add, graph, &clear, 1, &launch);
#else
  cudaGraphAddKernelNode(&add, graph, nullptr, 0, &launch);
#endif
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  return result != 32;
}
