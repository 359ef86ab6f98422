// Registers limit launches and occupancy. The answers are compared with those of the toolkit's own
// calculator.
#include <cuda.h>
#include <cuda_occupancy.h>

#include "../cudart/scenario.h"

// Keeps its items in registers while it waits for `peers` blocks to arrive, or for a flag if there are none.
template <int kItems>
__global__ void meet(volatile unsigned* words, unsigned peers) {
  unsigned items[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) items[i] = threadIdx.x == 0 ? words[2 + i] : 0;
  if (threadIdx.x == 0) {
    atomicAdd(const_cast<unsigned*>(words), 1);
    while (words[0] < peers) {}
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  const unsigned limit = words[1];
  unsigned below = 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i) below += items[i] < limit;
  if (below != 0) __trap();
}

__global__ void light(unsigned* words) { words[threadIdx.x] = 1; }

constexpr auto heavy = meet<100>;

static unsigned* zeros() {
  unsigned* words;
  EXPECT_OK(cudaMalloc(&words, 4096));
  EXPECT_OK(cudaMemset(words, 0, 4096));
  return words;
}

static int blocks_that_fit(int threads) {
  int each = 0, processors = 0;
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, heavy, threads, 0));
  EXPECT_OK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  return each * processors;
}

static void print_count() {
  cudaFuncAttributes attributes;
  EXPECT_OK(cudaFuncGetAttributes(&attributes, heavy));
  printf("%d\n", attributes.numRegs);
}

template <typename Function>
static Function* driver_call(const char* name) {
  void* address = nullptr;
  EXPECT_OK(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
  return reinterpret_cast<Function*>(address);
}

#define DRIVER(call) driver_call<decltype(call)>(#call)

template <typename Kernel>
static void expect_calculated_occupancy(Kernel kernel) {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cudaFunction_t function;
  EXPECT_OK(cudaGetDeviceProperties(&properties, 0));
  EXPECT_OK(cudaFuncGetAttributes(&attributes, kernel));
  EXPECT_OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
  const cudaOccDeviceProp device(properties);
  const cudaOccFuncAttributes code(attributes);
  const cudaOccDeviceState state;
  for (int threads = 16; threads <= 1024; threads += 16) {
    cudaOccResult expected;
    int from_runtime = -1, from_driver = -1;
    EXPECT(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &code, &state, threads, 0) == 0);
    EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&from_runtime, kernel, threads, 0));
    EXPECT(DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&from_driver, function, threads, 0) == 0);
    EXPECT(from_runtime == expected.activeBlocksPerMultiprocessor && from_driver == from_runtime);
    EXPECT((from_runtime != 0) == (threads <= attributes.maxThreadsPerBlock));
  }
  int grid = 0, block = 0, expected_grid = -1, expected_block = -1;
  EXPECT_OK(cudaOccupancyMaxPotentialBlockSize(&expected_grid, &expected_block, kernel));
  EXPECT(DRIVER(cuOccupancyMaxPotentialBlockSize)(&grid, &block, function, nullptr, 0, 0) == 0);
  EXPECT(grid == expected_grid && block == expected_block);
}

static void occupancy() {
  expect_calculated_occupancy(heavy);
  expect_calculated_occupancy(meet<40>);
  expect_calculated_occupancy(light);
}

static void block_too_large() {
  heavy<<<1, 1024>>>(zeros(), 0);
  EXPECT(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  cudaFuncAttributes attributes;
  EXPECT_OK(cudaFuncGetAttributes(&attributes, heavy));
  heavy<<<1, attributes.maxThreadsPerBlock + 1>>>(zeros(), 0);
  EXPECT(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  heavy<<<1, attributes.maxThreadsPerBlock>>>(zeros(), 0);
  EXPECT_OK(cudaGetLastError());
}

static cudaError_t launch_cooperatively(unsigned blocks) {
  unsigned* words = zeros();
  void* arguments[] = {&words, &blocks};
  return cudaLaunchCooperativeKernel(heavy, blocks, 128, arguments);
}

static void cooperative() {
  EXPECT(launch_cooperatively(blocks_that_fit(128) + 1) == cudaErrorCooperativeLaunchTooLarge);
  EXPECT_OK(launch_cooperatively(blocks_that_fit(128)));
}

static void grid_that_fits() { heavy<<<blocks_that_fit(128), 128>>>(zeros(), blocks_that_fit(128)); }

static void one_block_too_many() {
  heavy<<<blocks_that_fit(128) + 1, 128>>>(zeros(), blocks_that_fit(128) + 1);
}

// The first leaves room for one block, on one multiprocessor, and waits for the second.
static void beside_another_kernel() {
  cudaStream_t first, second;
  EXPECT_OK(cudaStreamCreate(&first));
  EXPECT_OK(cudaStreamCreate(&second));
  const int blocks = blocks_that_fit(128);
  unsigned* words = zeros();
  heavy<<<blocks - 1, 128, 0, first>>>(words, blocks);
  heavy<<<1, 128, 0, second>>>(words, blocks);
}

static void ordinary_launches() {
  light<<<1, 1024>>>(zeros());
  heavy<<<300, 256>>>(zeros(), 0);
}

static void only_asks() { EXPECT(blocks_that_fit(1024) > 0); }

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(print_count), SCENARIO(occupancy), SCENARIO(block_too_large),
                       SCENARIO(cooperative), SCENARIO(grid_that_fits), SCENARIO(one_block_too_many),
                       SCENARIO(beside_another_kernel), SCENARIO(ordinary_launches), SCENARIO(only_asks)});
}
