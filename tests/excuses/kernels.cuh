// A program of kernels runs the one that its argument names. Each says what its worst race has to be: an
// `error`, a `note` or `nothing`. An `error_in_a_rerun` needs another order of the threads. The verdicts are
// model-labelled.
#pragma once

#include <cstring>
#include <cuda/atomic>
#include <numeric>
#include <vector>

constexpr int kWords = 1024;
constexpr unsigned kAll = ~0U;

// `data` starts as zeros, `in` as 1, 2, 3 and so on, and `out` is for each thread's result.
using Kernel = void(int* data, int* in, int* out);

struct Launch {
  const char* name;
  Kernel* kernel;
  int blocks;
  int threads;
};

inline std::vector<Launch> launches;

#define KERNEL(verdict, name, blocks, threads)                                              \
  __global__ void name(int* data, int* in, int* out);                                       \
  const Launch name##_launch = launches.emplace_back(Launch{#name, name, blocks, threads}); \
  __global__ void name(int* data, int* in, int* out)

inline __device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }
inline __device__ volatile int* as_volatile(int* words) { return words; }

int main(int argc, char** argv) {
  std::vector<int> host(3 * kWords);
  std::iota(host.begin() + kWords, host.end() - kWords, 1);
  int* words;
  cudaMalloc(&words, host.size() * sizeof(int));
  cudaMemcpy(words, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice);
  for (const Launch& launch : launches) {
    if (argc < 2 || std::strcmp(argv[1], launch.name) != 0) continue;
    launch.kernel<<<launch.blocks, launch.threads>>>(words, words + kWords, words + 2 * kWords);
    return cudaDeviceSynchronize() != cudaSuccess;
  }
  return 2;
}
