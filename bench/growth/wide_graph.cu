// A graph of independent kernel nodes, each with a word of its own. `scale` multiplies the nodes.
#include "../workloads/workload.h"

constexpr int kNodesPerScale = 5000;

__global__ void set(int* out, int i) { out[i] = i; }

int main(int argc, char** argv) {
  const int n = kNodesPerScale * wl::parse_scale(argc, argv);
  wl::DeviceArray<int> d_out(n);
  int* out = d_out.get();
  cudaGraph_t graph;
  CUDA_CHECK(cudaGraphCreate(&graph, 0));
  for (int i = 0; i < n; ++i) {
    void* arguments[] = {&out, &i};
    const cudaKernelNodeParams kernel{(void*)set, dim3(1), dim3(1), 0, arguments, nullptr};
    cudaGraphNode_t node;
    CUDA_CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  }
  cudaGraphExec_t executable;
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph));

  wl::KernelTimer timer;
  CUDA_CHECK(cudaGraphLaunch(executable, 0));
  const double ms = timer.stop_ms();

  const std::vector<int> result = wl::download(d_out);
  bool ok = true;
  for (int i = 0; i < n; ++i) ok &= result[i] == i;
  return wl::report("wide_graph", ok, wl::fnv1a(result), ms);
}
