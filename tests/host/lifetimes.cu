// Host memory that has to outlive a graph or a batch of copies.
#include <sys/mman.h>

#include <functional>
#include <vector>

#include "scenarios.cuh"

cudaGraphExec_t captured(const std::function<void()>& work) {
  cudaGraph_t graph;
  cudaGraphExec_t launchable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  CHECK(cudaGraphInstantiate(&launchable, graph) == cudaSuccess);
  return launchable;
}

cudaError_t batch(void* to, const void* from, cudaMemcpySrcAccessOrder order, cudaStream_t on = stream) {
  size_t bytes = kBytes;
  size_t first = 0;
  cudaMemcpyAttributes attributes{.srcAccessOrder = order};
  return cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &attributes, &first, 1, on);
}

SCENARIO(gone, address_is_allocated_again) {
  void* words = std::calloc(kBytes, 1);
  cudaGraphExec_t graph = captured([&] { upload(words); });
  std::free(words);  // BLAMED
  sink = std::malloc(kBytes) != nullptr;
  cudaGraphLaunch(graph, stream);
}

SCENARIO(gone, target_is_unmapped) {
  void* words = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cudaGraphExec_t graph = captured([&] { download(words); });
  munmap(words, kBytes);  // BLAMED
  cudaGraphLaunch(graph, stream);
}

SCENARIO(gone, vector_grows_after_the_launch) {
  std::vector<int> words(kCount);
  cudaGraphLaunch(captured([&] { upload(words.data()); }), stream);
  words.resize(10 * kCount);  // BLAMED
  wait();
}

SCENARIO(gone, pinned_source_is_freed) {
  int* words = pinned();
  cudaGraphExec_t graph = captured([&] { upload(words); });
  cudaFreeHost(words);  // BLAMED
  cudaGraphLaunch(graph, stream);
}

SCENARIO(gone, registered_source_is_freed) {
  void* words = std::calloc(1 << 20, 1);
  CHECK(cudaHostRegister(words, 1 << 20, 0) == cudaSuccess);
  cudaGraphExec_t graph = captured([&] { upload(words); });
  std::free(words);  // BLAMED
  cudaGraphLaunch(graph, stream);
}

[[gnu::noinline]] cudaGraphExec_t graph_of_a_local_array() {
  int words[kCount] = {};
  return captured([&] {
    cudaMemcpyAsync(scratch, words, kBytes, cudaMemcpyHostToDevice, stream);  // BLAMED
  });
}

SCENARIO(gone, function_has_returned) { cudaGraphLaunch(graph_of_a_local_array(), stream); }

SCENARIO(clean, local_array_outlives_the_launches) {
  int words[kCount] = {};
  cudaGraphExec_t graph = captured([&] { download(words); });
  for (int round = 0; round < 3; ++round) cudaGraphLaunch(graph, stream);
  wait();
  CHECK(words[4] == 5);
}

SCENARIO(clean, source_is_freed_after_the_last_launch) {
  auto* words = new int[kCount]{};
  cudaGraphExec_t graph = captured([&] { upload(words); });
  cudaGraphLaunch(graph, stream);
  wait();
  delete[] words;
  cudaGraphExecDestroy(graph);
}

SCENARIO(clean, host_function_frees_the_source) {
  void* words = std::calloc(kBytes, 1);
  CHECK(batch(scratch, words, cudaMemcpySrcAccessOrderStream) == cudaSuccess);
  cudaLaunchHostFunc(stream, std::free, words);
  wait();
}

SCENARIO(clean, ordinary_copy_has_read_its_source) { upload(std::vector<int>(kCount, 1).data()); }

SCENARIO(clean, batch_reads_during_the_call) {
  int* words = pinned();
  words[0] = 3;
  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  CHECK(batch(scratch, words, cudaMemcpySrcAccessOrderDuringApiCall) == cudaSuccess);
  words[0] = 4;
  std::vector<int> result(kCount);
  CHECK(batch(result.data(), scratch, cudaMemcpySrcAccessOrderStream) == cudaSuccess);
  wait();
  CHECK(result[0] == 3);
}

SCENARIO(gone, batch_may_read_at_any_time) {
  void* words = std::calloc(kBytes, 1);
  batch(scratch, words, cudaMemcpySrcAccessOrderAny);
  std::free(words);  // BLAMED
}

SCENARIO(clean, batch_refuses_bad_arguments) {
  CHECK(batch(scratch, counting, cudaMemcpySrcAccessOrderInvalid) == cudaErrorInvalidValue);
  CHECK(batch(scratch, counting, cudaMemcpySrcAccessOrderStream, cudaStreamLegacy) == cudaErrorInvalidValue);
  CHECK(batch(scratch + 1, counting, cudaMemcpySrcAccessOrderStream) == cudaErrorInvalidValue);
  cudaGetLastError();
}
