// A program of kernels runs the one that its argument names, as one block of 64 threads. Each says which
// member or variable it overruns, or `nothing`. The verdicts are model-labelled.
#pragma once

#include <cstring>
#include <vector>

#pragma nv_diag_suppress set_but_not_used

constexpr int kThreads = 64;

// `n` is 32.
using Kernel = void(int* out, int n);

struct Launch {
  const char* name;
  Kernel* kernel;
};

inline std::vector<Launch> launches;

#define KERNEL(overrun, name)                                              \
  __global__ void name(int* out, int n);                                   \
  const Launch name##_launch = launches.emplace_back(Launch{#name, name}); \
  __global__ void name([[maybe_unused]] int* out, [[maybe_unused]] int n)

int main(int argc, char** argv) {
  int* out;
  cudaMalloc(&out, 4096);
  cudaMemset(out, 0, 4096);
  for (const Launch& launch : launches) {
    if (argc < 2 || std::strcmp(argv[1], launch.name) != 0) continue;
    launch.kernel<<<1, kThreads, 2048>>>(out, 32);
    return cudaDeviceSynchronize() != cudaSuccess;
  }
  return 2;
}
