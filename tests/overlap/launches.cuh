// A program of cases runs the one that its first argument names, with as many blocks as its second says. Each
// case has a verdict, which test_overlap.py explains. The verdicts are model-labelled.
#pragma once

#include <cuda/atomic>
#include <map>
#include <string>
#include <vector>

#include "../cudart/scenario.h"

constexpr int kThreads = 64;

inline int blocks;
// Each of the buffers starts as zeros, and has a word for each thread.
inline int *x, *y, *z, *flags;
inline cudaStream_t stream, other_stream;
inline std::map<std::string, void (*)()> cases;

#define CASE(verdict, name)                                        \
  void name();                                                     \
  const bool name##_is_listed = cases.emplace(#name, name).second; \
  void name()

inline __device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }
// A thread of another block.
inline __device__ int opposite() { return gridDim.x * blockDim.x - 1 - id(); }
inline __device__ void wait_for_primary() { cudaGridDependencySynchronize(); }
inline __device__ void trigger() { cudaTriggerProgrammaticLaunchCompletion(); }

using Kernel = void(const int* in, int* out);
using Attributes = std::vector<cudaLaunchAttribute>;

inline cudaLaunchAttribute overlapping(int is_allowed = 1) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = is_allowed;
  return attribute;
}

inline void launch(Kernel* kernel, const int* in, int* out, Attributes attributes = {},
                   cudaStream_t where = stream) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(kThreads),    0,
                                  where,        attributes.data(), unsigned(attributes.size())};
  EXPECT_OK(cudaLaunchKernelEx(&config, kernel, in, out));
}

inline void overlap(Kernel* kernel, const int* in, int* out) { launch(kernel, in, out, {overlapping()}); }

inline size_t buffer_bytes() { return sizeof(int) * blocks * kThreads; }

inline cudaEvent_t new_event() {
  cudaEvent_t event;
  EXPECT_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// Each of these writes to `out` one more than it has read from `in`.
__global__ void plain(const int* in, int* out) { out[id()] = in[opposite()] + 1; }

__global__ void waits(const int* in, int* out) {
  wait_for_primary();
  out[id()] = in[opposite()] + 1;
}

__global__ void waits_then_triggers(const int* in, int* out) {
  wait_for_primary();
  trigger();
  out[id()] = in[opposite()] + 1;
}

__global__ void reads_then_waits(const int* in, int* out) {
  const int value = in[opposite()];
  wait_for_primary();
  out[id()] = value + 1;
}

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  blocks = std::atoi(argv[2]);
  for (int** buffer : {&x, &y, &z, &flags}) {
    EXPECT_OK(cudaMalloc(buffer, buffer_bytes()));
    EXPECT_OK(cudaMemset(*buffer, 0, buffer_bytes()));
  }
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(cudaStreamCreate(&other_stream));
  cases.at(argv[1])();
  EXPECT_OK(cudaDeviceSynchronize());
}
