// The fixed part of a generated litmus program: its variables, and the launching of its kernels.
//
//   PROGRAM PLACEMENT SPACING KERNEL...
//
// Thread i of a test is thread i * SPACING of the block that letter i of PLACEMENT names. After each kernel,
// the program prints a line with its name and the registers.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int kRegisters = 4;

__device__ unsigned global_x, global_y, global_f, global_g;
__shared__ unsigned shared_x, shared_y, shared_f, shared_g;

struct Seats {
  unsigned blocks;  // a byte for each of the test's threads
  unsigned spacing;
};

struct NamedKernel {
  const char* name;
  void (*kernel)(Seats, unsigned*);
};

__device__ unsigned results[kRegisters];

__global__ void clear_global() { global_x = global_y = global_f = global_g = 0; }

// Which of the test's threads the caller is, or -1.
__device__ __noinline__ int begin_global(Seats seats) {
  const int role = threadIdx.x / seats.spacing;
  const unsigned block = (seats.blocks >> (8 * role)) & 0xff;
  return threadIdx.x % seats.spacing == 0 && blockIdx.x == block ? role : -1;
}

__device__ __noinline__ int begin_shared(Seats seats) {
  if (threadIdx.x == 0) shared_x = shared_y = shared_f = shared_g = 0;
  __syncthreads();
  return begin_global(seats);
}

bool launch(const NamedKernel& test, const char* placement, unsigned spacing) {
  const unsigned threads = std::strlen(placement);
  Seats seats{0, spacing};
  unsigned blocks = 0;
  for (unsigned role = 0; role < threads; ++role) {
    const unsigned block = placement[role] - 'A';
    seats.blocks |= block << (8 * role);
    blocks = std::max(blocks, block + 1);
  }

  unsigned* registers = nullptr;
  unsigned values[kRegisters];
  cudaGetSymbolAddress(reinterpret_cast<void**>(&registers), results);
  cudaMemset(registers, 0xff, sizeof values);
  clear_global<<<1, 1>>>();
  test.kernel<<<blocks, threads * spacing>>>(seats, registers);
  cudaMemcpy(values, registers, sizeof values, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return false;

  std::printf("%s", test.name);
  for (unsigned value : values) std::printf(" %u", value);
  std::printf("\n");
  return true;
}

template <int kCount>
int launch_chosen(const NamedKernel (&kernels)[kCount], int argc, char** argv) {
  for (int i = 3; i < argc; ++i) {
    const auto is_chosen = [&](const NamedKernel& test) { return std::strcmp(test.name, argv[i]) == 0; };
    const NamedKernel* test = std::find_if(kernels, kernels + kCount, is_chosen);
    if (test == kernels + kCount || !launch(*test, argv[1], std::atoi(argv[2]))) return 1;
  }
  return 0;
}
