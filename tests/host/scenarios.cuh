// A program of scenarios runs the one that its argument names. Each says what it has to be found to be:
// `clean`, a `note`, a `race`, `gone` or a `crash`. The line that has to be blamed ends in `// BLAMED`. The
// verdicts are model-labelled.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(verdict, name)                                        \
  void name();                                                         \
  const bool name##_is_listed = scenarios.emplace(#name, name).second; \
  void name()

#define CHECK(condition)                                           \
  do {                                                             \
    if (!(condition)) {                                            \
      std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
      std::exit(1);                                                \
    }                                                              \
  } while (false)

constexpr int kCount = 256;
constexpr size_t kBytes = kCount * sizeof(int);

inline cudaStream_t stream;
inline int* counting;  // on the device: 1, 2, 3 and so on
inline int* scratch;   // on the device
inline volatile int sink;

__global__ void count_up(int* out) { out[threadIdx.x] = threadIdx.x + 1; }
__global__ void copy_ints(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }

template <typename T = int>
T* pinned(size_t bytes = kBytes) {
  void* memory = nullptr;
  CHECK(cudaMallocHost(&memory, bytes) == cudaSuccess);
  return static_cast<T*>(std::memset(memory, 0, bytes));
}

inline int* managed(size_t bytes = kBytes) {
  int* memory = nullptr;
  CHECK(cudaMallocManaged(&memory, bytes) == cudaSuccess);
  return static_cast<int*>(std::memset(memory, 0, bytes));
}

inline void download(void* to, size_t bytes = kBytes, cudaStream_t on = stream) {
  CHECK(cudaMemcpyAsync(to, counting, bytes, cudaMemcpyDeviceToHost, on) == cudaSuccess);
}

inline void upload(const void* from, size_t bytes = kBytes) {
  CHECK(cudaMemcpyAsync(scratch, from, bytes, cudaMemcpyHostToDevice, stream) == cudaSuccess);
}

inline void wait() { CHECK(cudaStreamSynchronize(stream) == cudaSuccess); }

inline cudaStream_t another_stream() {
  cudaStream_t other = nullptr;
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  return other;
}

int main(int argc, char** argv) {
  stream = another_stream();
  cudaMalloc(&counting, kBytes);
  cudaMalloc(&scratch, kBytes);
  count_up<<<1, kCount>>>(counting);
  cudaDeviceSynchronize();
  scenarios.at(argv[argc - 1])();
  return cudaDeviceSynchronize() != cudaSuccess;
}
