// Attributes, flags and directives that bear on whether a program is correct.
#include <cuda.h>

#include <thread>

#include "scenario.h"

__global__ void store(int* word) { *word = 1; }  // through the pointer
__global__ void load(const int* word, int* out) { *out = *word; }

__global__ void publish(int* words) {
  words[1] = 1;
  __threadfence();
  atomicExch(words, 1);
}

__global__ void __launch_bounds__(32, 1, 2) in_small_clusters(int*) {}

static int* new_words() {
  int* words;
  EXPECT_OK(cudaMalloc(&words, 2 * sizeof(int)));
  EXPECT_OK(cudaMemset(words, 0, 2 * sizeof(int)));
  return words;
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  EXPECT_OK(cudaStreamCreate(&stream));
  return stream;
}

static int* read_only_words() {
  alignas(4096) static int words[2048];
  EXPECT_OK(cudaHostRegister(words, 4096, cudaHostRegisterReadOnly));
  return words;
}

static void read_of_read_only_memory() {
  load<<<1, 1>>>(read_only_words(), new_words());
  EXPECT_OK(cudaDeviceSynchronize());
}

static void store_to_read_only_memory() { store<<<1, 1>>>(read_only_words()); }

static void copy_to_read_only_memory() {
  cudaMemcpy(read_only_words(), new_words(), sizeof(int), cudaMemcpyDeviceToHost);
}

static void cluster_above_its_bound() {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  const cudaLaunchConfig_t config{dim3(4), dim3(32), 0, nullptr, &attribute, 1};
  attribute.val.clusterDim = {2, 1, 1};
  EXPECT_OK(cudaLaunchKernelEx(&config, in_small_clusters, nullptr));
  attribute.val.clusterDim = {4, 1, 1};
  EXPECT(cudaLaunchKernelEx(&config, in_small_clusters, nullptr) == cudaErrorInvalidClusterSize);
}

// Whether a thread in that mode may allocate during a capture in this one.
static bool may_allocate(cudaStreamCaptureMode capture_mode, cudaStreamCaptureMode thread_mode, bool is_own) {
  const cudaStream_t stream = new_stream();
  EXPECT_OK(cudaStreamBeginCapture(stream, capture_mode));
  cudaError_t result;
  const auto allocate = [&] {
    void* bytes;
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&thread_mode));
    result = cudaMalloc(&bytes, 4);
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&thread_mode));
  };
  is_own ? allocate() : std::thread(allocate).join();
  const bool is_allowed = result == cudaSuccess;
  cudaGraph_t graph;
  EXPECT(is_allowed || result == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) ==
         (is_allowed ? cudaSuccess : cudaErrorStreamCaptureInvalidated));
  return is_allowed;
}

static void allocation_during_capture() {
  constexpr auto kGlobal = cudaStreamCaptureModeGlobal;
  constexpr auto kLocal = cudaStreamCaptureModeThreadLocal;
  constexpr auto kRelaxed = cudaStreamCaptureModeRelaxed;
  EXPECT(!may_allocate(kGlobal, kGlobal, true));
  EXPECT(!may_allocate(kLocal, kLocal, true));
  EXPECT(!may_allocate(kGlobal, kGlobal, false));
  EXPECT(may_allocate(kRelaxed, kGlobal, true));
  EXPECT(may_allocate(kGlobal, kRelaxed, true));
  EXPECT(may_allocate(kLocal, kGlobal, false));
  EXPECT(may_allocate(kGlobal, kLocal, false));
}

static void launch_in_remote_domain(void (*kernel)(int*)) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeMemSyncDomain};
  attribute.val.memSyncDomain = cudaLaunchMemSyncDomainRemote;
  const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, nullptr, &attribute, 1};
  EXPECT_OK(cudaLaunchKernelEx(&config, kernel, new_words()));
}

static void store_in_remote_domain() { launch_in_remote_domain(store); }

static void release_in_remote_domain() { launch_in_remote_domain(publish); }

static void release_in_stream_with_own_domain() {
  const cudaStream_t stream = new_stream();
  cudaLaunchAttributeValue value{};
  value.memSyncDomainMap = {2, 2};
  EXPECT_OK(cudaStreamSetAttribute(stream, cudaLaunchAttributeMemSyncDomainMap, &value));
  publish<<<1, 1, 0, stream>>>(new_words());
}

static void synchronous_copies() { EXPECT_OK(cudaSetDeviceFlags(cudaDeviceSyncMemops)); }

static void pool_with_maximum() {
  cudaMemPoolProps properties{cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 64 << 20;
  cudaMemPool_t pool;
  EXPECT_OK(cudaMemPoolCreate(&pool, &properties));
}

static void surface_without_flag() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  EXPECT_OK(cudaMallocArray(&resource.res.array.array, &format, 4, 4));
  cudaSurfaceObject_t surface;
  EXPECT_OK(cudaCreateSurfaceObject(&surface, &resource));
}

static void compiler_option() {
  EXPECT_OK(cudaFree(nullptr));
  decltype(&cuModuleLoadDataEx) load_module;
  EXPECT_OK(cudaGetDriverEntryPointByVersion("cuModuleLoadDataEx", reinterpret_cast<void**>(&load_module),
                                             CUDA_VERSION, cudaEnableDefault));
  CUjit_option options[] = {CU_JIT_OPTIMIZATION_LEVEL, CU_JIT_MAX_THREADS_PER_BLOCK};
  void* values[] = {reinterpret_cast<void*>(3), reinterpret_cast<void*>(64)};
  CUmodule module;
  const char* text = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";
  EXPECT(load_module(&module, text, 2, options, values) == CUDA_SUCCESS);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(read_of_read_only_memory), SCENARIO(store_to_read_only_memory),
                       SCENARIO(copy_to_read_only_memory), SCENARIO(cluster_above_its_bound),
                       SCENARIO(allocation_during_capture), SCENARIO(store_in_remote_domain),
                       SCENARIO(release_in_remote_domain), SCENARIO(release_in_stream_with_own_domain),
                       SCENARIO(synchronous_copies), SCENARIO(pool_with_maximum),
                       SCENARIO(surface_without_flag), SCENARIO(compiler_option)});
}
