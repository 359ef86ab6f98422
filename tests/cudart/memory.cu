// Boxes, registered memory, pools, memory that kernels allocate, and atomics on 16 bytes.
#include <alloca.h>

#include <numeric>
#include <vector>

#include "scenario.h"

__managed__ int outcome;

__global__ void twice(int* data) { data[threadIdx.x] *= 2; }

static void boxes() {
  constexpr size_t kSide = 4, kRow = kSide * sizeof(int);
  std::vector<int> cube(kSide * kSide * kSide), corner(8);
  std::iota(cube.begin(), cube.end(), 0);
  cudaPitchedPtr device;
  EXPECT_OK(cudaMalloc3D(&device, {kRow, kSide, kSide}));
  EXPECT(device.pitch >= kRow && device.ysize == kSide);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {cube.data(), kRow, kRow, kSide};
  copy.dstPtr = device;
  copy.extent = {kRow, kSide, kSide};
  copy.kind = cudaMemcpyHostToDevice;
  EXPECT_OK(cudaMemcpy3D(&copy));
  EXPECT_OK(cudaMemset3D(device, 0, {kRow, kSide - 1, kSide - 1}));
  twice<<<1, 1>>>(static_cast<int*>(device.ptr));

  copy.srcPtr = device;
  copy.srcPos = {kRow / 2, 2, 2};
  copy.dstPtr = {corner.data(), kRow / 2, kRow / 2, 2};
  copy.extent = {kRow / 2, 2, 2};
  copy.kind = cudaMemcpyDeviceToHost;
  EXPECT_OK(cudaMemcpy3D(&copy));
  EXPECT(corner == std::vector{0, 0, 46, 47, 58, 59, 62, 63});
  copy.srcPos.z = kSide - 1;
  EXPECT(cudaMemcpy3D(&copy) == cudaErrorInvalidValue);
}

static void registered_memory() {
  std::vector<int> data(32, 21);
  for (int round = 0; round < 2; ++round) {
    EXPECT_OK(cudaHostRegister(data.data(), data.size() * sizeof(int), cudaHostRegisterMapped));
    EXPECT(cudaHostRegister(data.data(), sizeof(int), 0) == cudaErrorHostMemoryAlreadyRegistered);
    int* mapped = nullptr;
    EXPECT_OK(cudaHostGetDevicePointer(&mapped, data.data(), 0));
    twice<<<1, 32>>>(mapped);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaHostUnregister(data.data()));
  }
  EXPECT(data.back() == 84);
  EXPECT(cudaHostUnregister(data.data()) == cudaErrorHostMemoryNotRegistered);
}

static void pools() {
  constexpr size_t kBytes = 4096;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool;
  EXPECT_OK(cudaMemPoolCreate(&pool, &properties));
  const auto attribute = [&](cudaMemPoolAttr which) {
    unsigned long long value = 0;
    EXPECT_OK(cudaMemPoolGetAttribute(pool, which, &value));
    return value;
  };
  unsigned long long threshold = 1 << 20;
  EXPECT_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  EXPECT(attribute(cudaMemPoolAttrReleaseThreshold) == threshold);

  int *data = nullptr, value = 4;
  EXPECT_OK(cudaMallocFromPoolAsync(&data, kBytes, pool, nullptr));
  EXPECT_OK(cudaMemcpyAsync(data, &value, sizeof value, cudaMemcpyDefault));
  twice<<<1, 1>>>(data);
  EXPECT_OK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDefault));
  EXPECT(value == 8 && attribute(cudaMemPoolAttrUsedMemCurrent) == kBytes);
  EXPECT_OK(cudaFreeAsync(data, nullptr));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(attribute(cudaMemPoolAttrUsedMemCurrent) == 0);
  EXPECT_OK(cudaMemPoolDestroy(pool));
}

struct Link {
  Link* next;
  int value;
};

__device__ Link* lists[64];

__global__ void build_lists() {
  Link* head = nullptr;
  for (int value = 1; value <= static_cast<int>(threadIdx.x % 4); ++value) head = new Link{head, value};
  lists[threadIdx.x] = head;
}

__global__ void free_lists() {
  for (Link* link = lists[blockDim.x - 1 - threadIdx.x]; link != nullptr;) {
    Link* next = link->next;
    atomicAdd(&outcome, link->value);
    delete link;
    link = next;
  }
}

static void heap_outlives_a_launch() {
  build_lists<<<1, 64>>>();
  free_lists<<<1, 64>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(outcome == 16 * (1 + 3 + 6));
}

__global__ void exhaust(size_t bytes) {
  int blocks = 0;
  while (malloc(bytes) != nullptr) ++blocks;
  outcome = blocks;
}

static void heap_runs_out() {
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  exhaust<<<1, 1>>>(1 << 20);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(outcome > 8 && outcome <= 16);
}

__global__ void take(size_t bytes, void** block) { *block = malloc(bytes); }

static void reset_empties_the_heap() {
  for (int round = 0; round < 2; ++round) {
    void** block = nullptr;
    EXPECT_OK(cudaMallocHost(&block, sizeof *block));
    take<<<1, 1>>>(5 << 20, block);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT(*block != nullptr);
    int value = 0;
    EXPECT(cudaMemcpy(&value, *block, sizeof value, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    EXPECT_OK(cudaDeviceReset());
  }
}

// Each level keeps an array of its own size alive across the deeper ones.
__host__ __device__ int sum_of_levels(int size) {
  if (size == 0) return 0;
  auto* values = static_cast<volatile int*>(alloca(size * sizeof(int)));
  for (int i = 0; i < size; ++i) values[i] = size + i;
  int sum = 3 * sum_of_levels(size - 1);
  for (int i = 0; i < size; ++i) sum += values[i];
  return sum;
}

__global__ void stack_up() { atomicAdd(&outcome, sum_of_levels(threadIdx.x % 5)); }

static void stack_that_grows() {
  stack_up<<<1, 40>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  int expected = 0;
  for (int thread = 0; thread < 40; ++thread) expected += sum_of_levels(thread % 5);
  EXPECT(outcome == expected);
}

struct alignas(16) Quad {
  unsigned words[4];
};

__managed__ Quad wide_total;

// Only one word changes at a time, so a comparison that left it out would lose updates.
__device__ void count_in(Quad* total, unsigned word) {
  for (Quad guess{};;) {
    Quad next = guess;
    ++next.words[word];
    const Quad found = atomicCAS(total, guess, next);
    if (found.words[0] == guess.words[0] && found.words[1] == guess.words[1] &&
        found.words[2] == guess.words[2] && found.words[3] == guess.words[3])
      return;
    guess = found;
  }
}

__global__ void count_widely() {
  __shared__ Quad of_block;
  if (threadIdx.x == 0) of_block = {{0, 10, 20, 30}};
  __syncthreads();
  count_in(&of_block, threadIdx.x % 4);
  count_in(&wide_total, threadIdx.x % 4);
  __syncthreads();
  const Quad taken = atomicExch(&of_block, Quad{{1, 2, 3, 4}});
  atomicAdd(&outcome, taken.words[0] + 2 * taken.words[1] + 3 * taken.words[2] + 4 * taken.words[3]);
}

static void wide_atomics() {
  count_widely<<<2, 40>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  for (const unsigned word : wide_total.words) EXPECT(word == 20);
  EXPECT(outcome == 2 * (300 + 39 * 30));
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(boxes), SCENARIO(registered_memory), SCENARIO(pools),
                       SCENARIO(heap_outlives_a_launch), SCENARIO(heap_runs_out),
                       SCENARIO(reset_empties_the_heap), SCENARIO(stack_that_grows), SCENARIO(wide_atomics)});
}
