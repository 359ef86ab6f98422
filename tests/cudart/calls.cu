// The runtime's calls, against what its reference manual promises.
#include <string>

#include "scenario.h"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

__constant__ int factors[2] = {3, 5};
__device__ int product = 2;
__managed__ int tally = 10;

__global__ void fill(int* out, int first) { out[threadIdx.x] = first + threadIdx.x; }
__global__ void twice(int* data) { data[threadIdx.x] *= 2; }
__global__ void multiply() { product *= factors[0] * factors[1]; }
__global__ void count() { atomicAdd(&tally, 1); }

__global__ void reverse(int* data) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

static bool is_sequence(const int* values, int first, int step) {
  for (int i = 0; i < kCount; ++i) {
    if (values[i] != first + i * step) return false;
  }
  return true;
}

static bool device_holds(const int* device, int first, int step) {
  int host[kCount];
  EXPECT_OK(cudaMemcpy(host, device, kBytes, cudaMemcpyDeviceToHost));
  return is_sequence(host, first, step);
}

static int* allocate() {
  int* data;
  EXPECT_OK(cudaMalloc(&data, kBytes));
  return data;
}

static cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes;
  EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

static void device_memory() {
  int *a = allocate(), *b = allocate();
  EXPECT(reinterpret_cast<size_t>(b) % 256 == 0);
  EXPECT(type_of(a + 1) == cudaMemoryTypeDevice);
  EXPECT(type_of(&a) == cudaMemoryTypeUnregistered);
  EXPECT_OK(cudaMemset(b, 1, kBytes));
  EXPECT(device_holds(b, 0x01010101, 0));
  fill<<<1, kCount>>>(a, 100);
  EXPECT_OK(cudaMemcpy(b, a, kBytes, cudaMemcpyDefault));
  EXPECT_OK(cudaFree(a));
  EXPECT(device_holds(b, 100, 1));
  EXPECT_OK(cudaFree(nullptr));
}

static void pitched_memory() {
  char* rows;
  size_t pitch;
  EXPECT_OK(cudaMallocPitch(&rows, &pitch, kBytes / 2, 2));
  EXPECT(pitch >= kBytes / 2);
  for (int row = 0; row < 2; ++row) {
    fill<<<1, kCount / 2>>>(reinterpret_cast<int*>(rows + row * pitch), row * kCount / 2);
  }
  int host[kCount];
  EXPECT_OK(cudaMemcpy2D(host, kBytes / 2, rows, pitch, kBytes / 2, 2, cudaMemcpyDeviceToHost));
  EXPECT(is_sequence(host, 0, 1));
}

static void pinned_memory() {
  int *host, *mapped;
  EXPECT_OK(cudaHostAlloc(&host, kBytes, cudaHostAllocMapped));
  EXPECT_OK(cudaHostGetDevicePointer(&mapped, host, 0));
  EXPECT(type_of(host) == cudaMemoryTypeHost);
  for (int i = 0; i < kCount; ++i) host[i] = i;
  twice<<<1, kCount>>>(mapped);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(is_sequence(host, 0, 2));
  EXPECT_OK(cudaFreeHost(host));
}

static void managed_memory() {
  int* data;
  EXPECT_OK(cudaMallocManaged(&data, kBytes));
  EXPECT(type_of(data) == cudaMemoryTypeManaged);
  for (int i = 0; i < kCount; ++i) data[i] = 1 + i;
  twice<<<1, kCount>>>(data);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(is_sequence(data, 2, 2));
  EXPECT_OK(cudaFree(data));
}

static void managed_variable() {
  tally += 5;
  count<<<2, kCount>>>();
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(tally == 15 + 2 * kCount);
}

static void symbols() {
  const int seven = 7;
  int value, *address;
  size_t size;
  multiply<<<1, 1>>>();
  EXPECT_OK(cudaMemcpyFromSymbol(&value, product, sizeof value));
  EXPECT(value == 2 * 3 * 5);
  EXPECT_OK(cudaMemcpyToSymbol(factors, &seven, sizeof seven, sizeof(int)));
  multiply<<<1, 1>>>();
  EXPECT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), product));
  EXPECT_OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  EXPECT(value == 30 * 3 * 7);
  EXPECT_OK(cudaGetSymbolSize(&size, factors));
  EXPECT(size == 2 * sizeof(int));
  EXPECT(cudaMemcpyToSymbol(factors, &seven, sizeof seven, size) == cudaErrorInvalidValue);
  EXPECT(cudaGetSymbolSize(&size, seven) == cudaErrorInvalidSymbol);
}

static void streams() {
  cudaStream_t stream;
  unsigned flags;
  int *device, *host;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  EXPECT_OK(cudaStreamGetFlags(stream, &flags));
  EXPECT(flags == cudaStreamNonBlocking);
  EXPECT_OK(cudaMallocHost(&host, kBytes));
  EXPECT_OK(cudaMallocAsync(&device, kBytes, stream));
  fill<<<1, kCount, 0, stream>>>(device, 1);
  EXPECT_OK(cudaMemcpyAsync(host, device, kBytes, cudaMemcpyDeviceToHost, stream));
  const auto negate = [](void* values) {
    for (int i = 0; i < kCount; ++i) static_cast<int*>(values)[i] *= -1;
  };
  EXPECT_OK(cudaLaunchHostFunc(stream, negate, host));
  twice<<<1, kCount, 0, stream>>>(host);
  EXPECT_OK(cudaFreeAsync(device, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_OK(cudaStreamQuery(stream));
  EXPECT(is_sequence(host, -2, -2));
  EXPECT_OK(cudaStreamDestroy(stream));
}

static void events() {
  cudaStream_t producer, consumer;
  cudaEvent_t start, filled, stop;
  for (cudaStream_t* stream : {&producer, &consumer}) EXPECT_OK(cudaStreamCreate(stream));
  for (cudaEvent_t* event : {&start, &stop}) EXPECT_OK(cudaEventCreate(event));
  EXPECT_OK(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming));
  int* data = allocate();
  EXPECT_OK(cudaEventRecord(start, producer));
  fill<<<1, kCount, 0, producer>>>(data, 1);
  EXPECT_OK(cudaEventRecord(filled, producer));
  EXPECT_OK(cudaStreamWaitEvent(consumer, filled));
  twice<<<1, kCount, 0, consumer>>>(data);
  EXPECT_OK(cudaEventRecord(stop, consumer));
  EXPECT_OK(cudaEventSynchronize(stop));
  EXPECT_OK(cudaEventQuery(filled));
  EXPECT(device_holds(data, 2, 2));

  float milliseconds;
  EXPECT(cudaEventElapsedTime(&milliseconds, start, filled) == cudaErrorInvalidResourceHandle);
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, stop));
  EXPECT(milliseconds > 0);
  std::printf("%a\n", milliseconds);
  EXPECT_OK(cudaEventDestroy(stop));
}

static void device_queries() {
  int value;
  EXPECT_OK(cudaGetDeviceCount(&value));
  EXPECT(value == 1);
  EXPECT_OK(cudaSetDevice(0));
  EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
  cudaDeviceProp device;
  EXPECT_OK(cudaGetDeviceProperties(&device, 0));
  EXPECT(device.major == 9 && device.minor == 0 && device.warpSize == 32);
  EXPECT(device.maxThreadsPerBlock == 1024 && device.sharedMemPerBlock == 48 * 1024);
  EXPECT_OK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(value == device.multiProcessorCount);
  EXPECT_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, fill, 1024, 0));
  EXPECT(value == device.maxThreadsPerMultiProcessor / 1024);

  size_t before, after, total;
  EXPECT_OK(cudaMemGetInfo(&before, &total));
  fill<<<1, kCount>>>(allocate(), 0);
  EXPECT_OK(cudaMemGetInfo(&after, &total));
  EXPECT(after < before && total == device.totalGlobalMem);
}

static void errors() {
  int* data = allocate();
  void* huge;
  EXPECT(cudaMalloc(&huge, size_t{1} << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaPeekAtLastError() == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
  EXPECT_OK(cudaGetLastError());
  EXPECT(cudaGetErrorName(cudaErrorMemoryAllocation) == std::string("cudaErrorMemoryAllocation"));
  EXPECT(cudaGetErrorString(cudaErrorMemoryAllocation) == std::string("out of memory"));
  fill<<<1, kCount>>>(data, 0);
  EXPECT(device_holds(data, 0, 1));
}

static void oversized_block() {
  int* data = allocate();
  fill<<<1, kCount>>>(data, 0);
  fill<<<1, 1025>>>(data, 1);
  EXPECT(cudaGetLastError() != cudaSuccess);
  EXPECT(device_holds(data, 0, 1));
}

static void large_dynamic_shared_memory() {
  constexpr int kShared = 64 * 1024;
  int* data = allocate();
  fill<<<1, kCount>>>(data, 0);
  reverse<<<1, kCount, kShared>>>(data);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  EXPECT_OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared));
  void* arguments[] = {&data};
  EXPECT_OK(cudaLaunchKernel(reverse, 1, kCount, arguments, kShared));
  EXPECT(device_holds(data, kCount - 1, -1));
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(device_memory), SCENARIO(pitched_memory), SCENARIO(pinned_memory),
                       SCENARIO(managed_memory), SCENARIO(managed_variable), SCENARIO(symbols),
                       SCENARIO(streams), SCENARIO(events), SCENARIO(device_queries), SCENARIO(errors),
                       SCENARIO(oversized_block), SCENARIO(large_dynamic_shared_memory)});
}
