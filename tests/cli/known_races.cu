// Races for which suppressions are written, each with an argument that adds a new fault beside it.
#include <cstring>
#include <cuda/std/array>

#include "known_races.cuh"

__device__ void store(int* word, int value) { *word = value; }

__global__ void first_storer(int* words, int step) { store(words, step * threadIdx.x); }
__global__ void second_storer(int* words) { store(words, threadIdx.x); }

__global__ void first_marker(int* words) { mark(words); }
__global__ void second_marker(int* words) { mark(words); }

using Pair = cuda::std::array<int, 2>;
__global__ void first_filler(Pair* pair, int step) { pair->fill(step * threadIdx.x); }
__global__ void second_filler(Pair* pair) { pair->fill(0); }

__global__ void pass_on(int* words, int writers) {
  if (threadIdx.x < writers) words[0] = threadIdx.x + 1;
  if (threadIdx.x == 32) words[1] = words[0];
}

int main(int argc, char** argv) {
  int* words = nullptr;
  cudaMalloc(&words, 2 * sizeof(int));
  for (int i = 1; i < argc; ++i) {
    cudaMemset(words, 0, 2 * sizeof(int));
    const auto is = [&](const char* name) { return std::strcmp(argv[i], name) == 0; };
    if (is("same_value")) first_storer<<<1, 32>>>(words, 0);
    if (is("lanes")) first_storer<<<1, 32>>>(words, 1);
    if (is("warps")) first_storer<<<1, 64>>>(words, 1);
    if (is("other_kernel")) second_storer<<<1, 32>>>(words);
    if (is("header")) first_marker<<<1, 32>>>(words);
    if (is("header_elsewhere")) second_marker<<<2, 64>>>(words);
    if (is("toolkit")) first_filler<<<1, 32>>>(reinterpret_cast<Pair*>(words), 0);
    if (is("toolkit_elsewhere")) second_filler<<<2, 64>>>(reinterpret_cast<Pair*>(words));
    if (is("toolkit_misused")) first_filler<<<1, 32>>>(reinterpret_cast<Pair*>(words), 1);
    if (is("one_writer")) pass_on<<<1, 64>>>(words, 1);
    if (is("two_writers")) pass_on<<<1, 64>>>(words, 2);
  }
  return cudaDeviceSynchronize();
}
