// Programs that need NVIDIA's own driver. With -DRACY a barrier is missing.
#include <vector>

#include "../cudart/scenario.h"

#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

namespace {

constexpr int kSide = 64;
constexpr int kCount = kSide * kSide;

__global__ void reverse_rows(float* matrix, float addend) {
  __shared__ float row[kSide];
  row[threadIdx.x] = matrix[blockIdx.x * kSide + threadIdx.x];  // the store
#ifndef RACY
  __syncthreads();
#endif
  matrix[blockIdx.x * kSide + threadIdx.x] = row[kSide - 1 - threadIdx.x] + addend;  // the load
}

float* new_matrix(float value) {
  float* matrix = nullptr;
  const std::vector<float> host(kCount, value);
  EXPECT_OK(cudaMalloc(&matrix, kCount * sizeof(float)));
  EXPECT_OK(cudaMemcpy(matrix, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice));
  return matrix;
}

float first_of(const float* matrix) {
  float value = 0;
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaMemcpy(&value, matrix, sizeof value, cudaMemcpyDefault));
  return value;
}

void library() {
#ifdef WITH_CUBLAS
  float* factor = new_matrix(2);
  float* product = new_matrix(0);
  const float one = 1;
  cublasHandle_t handle = nullptr;
  EXPECT(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, factor, kSide, factor,
                     kSide, &one, product, kSide) == CUBLAS_STATUS_SUCCESS);
  reverse_rows<<<kSide, kSide>>>(product, 1);
  EXPECT(first_of(product) == 4 * kSide + 1);
  cublasDestroy(handle);
#endif
}

cudaGraph_t capture(cudaStream_t stream, float* matrix, float* copy, float addend, int* calls) {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemsetAsync(matrix, 0, kCount * sizeof(float), stream));
  reverse_rows<<<kSide, kSide, 0, stream>>>(matrix, addend);
  EXPECT_OK(cudaMemcpyAsync(copy, matrix, kCount * sizeof(float), cudaMemcpyDefault, stream));
  EXPECT_OK(cudaLaunchHostFunc(
      stream, [](void* count) { ++*static_cast<int*>(count); }, calls));
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphNode_t kernel_node_of(cudaGraph_t graph) {
  size_t count = 4;
  std::vector<cudaGraphNode_t> nodes(count);
  EXPECT_OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    EXPECT_OK(cudaGraphNodeGetType(node, &type));
    if (type == cudaGraphNodeTypeKernel) return node;
  }
  return nullptr;
}

void graph() {
  float* matrix = new_matrix(9);
  float* copy = new_matrix(0);
  int calls = 0;
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreate(&stream));
  cudaGraph_t first = capture(stream, matrix, copy, 1, &calls);
  cudaGraphExec_t instance = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&instance, first));
  const auto result = [&] {
    EXPECT_OK(cudaGraphLaunch(instance, stream));
    return first_of(copy);
  };
  EXPECT(result() == 1);

  float addend = 2;
  void* arguments[] = {&matrix, &addend};
  const cudaKernelNodeParams changed{
      reinterpret_cast<void*>(reverse_rows), kSide, kSide, 0, arguments, nullptr};
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(instance, kernel_node_of(first), &changed));
  EXPECT(result() == 2);
  EXPECT_OK(cudaGraphNodeSetEnabled(instance, kernel_node_of(first), 0));
  EXPECT(result() == 0);
  EXPECT_OK(cudaGraphNodeSetEnabled(instance, kernel_node_of(first), 1));

  cudaGraph_t second = capture(stream, matrix, copy, 3, &calls);
  cudaGraphExecUpdateResultInfo details{};
  EXPECT_OK(cudaGraphExecUpdate(instance, second, &details));
  EXPECT_OK(cudaGraphDestroy(second));
  EXPECT(result() == 3);
  EXPECT(calls == 4);
}

void graph_that_allocates() {
  cudaStream_t stream = nullptr;
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t instance = nullptr;
  float* matrix = nullptr;
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMallocAsync(&matrix, kCount * sizeof(float), stream));
  reverse_rows<<<kSide, kSide, 0, stream>>>(matrix, 1);
  EXPECT_OK(cudaFreeAsync(matrix, stream));
  EXPECT_OK(cudaStreamEndCapture(stream, &captured));
  EXPECT_OK(cudaGraphInstantiate(&instance, captured));
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  EXPECT_OK(cudaDeviceSynchronize());
}

__managed__ float managed_matrix[kCount];
__device__ float device_matrix[kCount];

void kinds_of_memory() {
  std::vector<float*> matrices(6, managed_matrix);
  EXPECT_OK(cudaMallocManaged(&matrices[1], kCount * sizeof(float)));
  EXPECT_OK(cudaMallocHost(&matrices[2], kCount * sizeof(float)));
  EXPECT_OK(cudaMallocAsync(&matrices[3], kCount * sizeof(float), nullptr));
  EXPECT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&matrices[4]), device_matrix));
  std::vector<float> own(kCount);
  EXPECT_OK(cudaHostRegister(own.data(), kCount * sizeof(float), cudaHostRegisterDefault));
  matrices[5] = own.data();
  for (float* matrix : matrices) {
    EXPECT_OK(cudaMemset(matrix, 0, kCount * sizeof(float)));
    reverse_rows<<<kSide, kSide>>>(matrix, 7);
    EXPECT(first_of(matrix) == 7);
  }
  EXPECT_OK(cudaHostUnregister(own.data()));
}

void pageable_memory() {
  int is_reachable = 0;
  EXPECT_OK(cudaDeviceGetAttribute(&is_reachable, cudaDevAttrPageableMemoryAccess, 0));
  std::printf("%s\n", is_reachable != 0 ? "reachable" : "unreachable");
  std::vector<float> matrix(kCount);
  reverse_rows<<<kSide, kSide>>>(matrix.data(), 7);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(matrix[0] == (is_reachable != 0 ? 7 : 0));
}

void reset() {
  for (int round = 0; round < 2; ++round) {
    float* matrix = new_matrix(1);
    reverse_rows<<<kSide, kSide>>>(matrix, 1);
    EXPECT(first_of(matrix) == 2);
    EXPECT_OK(cudaDeviceReset());
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(library), SCENARIO(graph), SCENARIO(graph_that_allocates),
                       SCENARIO(kinds_of_memory), SCENARIO(pageable_memory), SCENARIO(reset)});
}
