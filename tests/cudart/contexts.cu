// Driver contexts: which calls need one, what ends with one, and how the runtime shares them. The expected
// errors are those of the driver's manual.
#include <cuda.h>

#include <string>
#include <thread>

#include "scenario.h"

#define EXPECT_DONE(...) EXPECT((__VA_ARGS__) == CUDA_SUCCESS)

constexpr char kPtx[] = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 total = 3;
.visible .entry add_one() {
  red.global.add.u32 [total], 1;
  ret;
})";

__device__ int counter = 5;
__global__ void count() { ++counter; }
__global__ void store(int* word, int value) { *word = value; }

static CUcontext create_context() {
  CUcontext context = nullptr;
  EXPECT_DONE(cuInit(0));
  EXPECT_DONE(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

static CUcontext current() {
  CUcontext context = nullptr;
  EXPECT_DONE(cuCtxGetCurrent(&context));
  return context;
}

static bool is_primary_active() {
  unsigned flags = 0;
  int active = -1;
  EXPECT_DONE(cuDevicePrimaryCtxGetState(0, &flags, &active));
  return active == 1;
}

static CUdeviceptr allocate_word() {
  CUdeviceptr word = 0;
  EXPECT_DONE(cuMemAlloc(&word, sizeof(int)));
  return word;
}

static int value_at(CUdeviceptr address) {
  int value = 0;
  EXPECT_DONE(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

static CUresult launch(CUfunction function, CUstream stream = nullptr) {
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
}

// One call of each family that acts on the current context.
static void expect_all_give(CUresult error, CUdeviceptr word = 0x1000) {
  CUdeviceptr address;
  size_t size;
  void* host;
  int value = 0;
  unsigned flags;
  CUstream stream;
  CUevent event;
  CUmodule module;
  CUlinkState link;
  EXPECT(cuMemAlloc(&address, 4) == error);
  EXPECT(cuMemAllocPitch(&address, &size, 4, 4, 4) == error);
  EXPECT(cuMemAllocManaged(&address, 4, CU_MEM_ATTACH_GLOBAL) == error);
  EXPECT(cuMemAllocHost(&host, 4) == error);
  EXPECT(cuMemAllocAsync(&address, 4, nullptr) == error);
  EXPECT(cuMemHostRegister(&value, sizeof value, 0) == error);
  EXPECT(cuMemGetInfo(&size, &size) == error);
  EXPECT(cuMemsetD32(word, 0, 1) == error);
  EXPECT(cuMemsetD8Async(word, 0, 1, nullptr) == error);
  EXPECT(cuMemcpyHtoD(word, &value, sizeof value) == error);
  EXPECT(cuMemcpyDtoHAsync(&value, word, sizeof value, nullptr) == error);
  EXPECT(cuMemFree(word) == error);
  EXPECT(cuStreamCreate(&stream, 0) == error);
  EXPECT(cuStreamSynchronize(nullptr) == error);
  EXPECT(cuEventCreate(&event, 0) == error);
  EXPECT(cuModuleLoadData(&module, kPtx) == error);
  EXPECT(cuLinkCreate(0, nullptr, nullptr, &link) == error);
  EXPECT(cuLaunchHostFunc(
             nullptr, [](void*) {}, nullptr) == error);
  EXPECT(cuCtxSynchronize() == error);
  EXPECT(cuCtxGetDevice(&value) == error);
  EXPECT(cuCtxGetFlags(&flags) == error);
  EXPECT(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE) == error);
}

static void before_init() {
  int number = 0;
  CUcontext context;
  expect_all_give(CUDA_ERROR_NOT_INITIALIZED);
  EXPECT(cuDeviceGetCount(&number) == CUDA_ERROR_NOT_INITIALIZED);
  EXPECT(cuCtxGetCurrent(&context) == CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_DONE(cuDriverGetVersion(&number));
  // The runtime starts the driver, and needs no context for this.
  EXPECT_OK(cudaGetDeviceCount(&number));
  EXPECT(current() == nullptr && !is_primary_active());
}

static void with_no_context() {
  EXPECT_DONE(cuInit(0));
  expect_all_give(CUDA_ERROR_INVALID_CONTEXT);
  EXPECT(cuCtxPopCurrent(nullptr) == CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_DONE(cuCtxSetCurrent(nullptr));
  create_context();
  std::thread([] { expect_all_give(CUDA_ERROR_INVALID_CONTEXT); }).join();
  EXPECT_OK(cudaGetLastError());
}

static void after_destroying() {
  const CUcontext context = create_context();
  const CUdeviceptr word = allocate_word();
  EXPECT_DONE(cuCtxDestroy(context));
  EXPECT(current() == nullptr);
  expect_all_give(CUDA_ERROR_INVALID_CONTEXT, word);
  EXPECT(cuCtxPushCurrent(context) == CUDA_ERROR_INVALID_CONTEXT);
  EXPECT(cuCtxDestroy(context) == CUDA_ERROR_INVALID_CONTEXT);
}

static void destroyed_by_another_thread() {
  const CUcontext context = create_context();
  std::thread([&] { EXPECT_DONE(cuCtxDestroy(context)); }).join();
  EXPECT(current() == context);
  expect_all_give(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT(cudaFree(nullptr) == cudaErrorContextIsDestroyed);
}

static void the_stack() {
  const CUcontext first = create_context();
  const CUcontext second = create_context();
  CUcontext popped = nullptr;
  EXPECT_DONE(cuCtxPopCurrent(&popped));
  EXPECT(popped == second && current() == first);
  EXPECT_DONE(cuCtxPushCurrent(first));
  EXPECT_DONE(cuCtxSetCurrent(second));
  EXPECT_DONE(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
  EXPECT_DONE(cuCtxDestroy(second));
  EXPECT(current() == first);
  size_t limit = 0;
  EXPECT_DONE(cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE));
  EXPECT(limit == 1024);
  EXPECT_DONE(cuCtxSetCurrent(nullptr));
  EXPECT(current() == nullptr);
}

// A GPU leaves the use of such handles undefined.
static void resources_end_with_their_context() {
  create_context();
  const CUdeviceptr kept = allocate_word();
  const CUcontext inner = create_context();
  const CUdeviceptr word = allocate_word();
  CUdeviceptr pooled, total;
  CUstream stream;
  CUevent event;
  CUmodule module;
  CUfunction function;
  EXPECT_DONE(cuStreamCreate(&stream, 0));
  EXPECT_DONE(cuEventCreate(&event, 0));
  EXPECT_DONE(cuModuleLoadData(&module, kPtx));
  EXPECT_DONE(cuModuleGetFunction(&function, module, "add_one"));
  EXPECT_DONE(cuModuleGetGlobal(&total, nullptr, module, "total"));
  EXPECT_DONE(cuMemAllocAsync(&pooled, sizeof(int), stream));
  EXPECT_DONE(cuMemsetD32Async(pooled, 8, 1, stream));
  EXPECT_DONE(cuMemsetD32Async(kept, 7, 1, stream));
  EXPECT_DONE(cuCtxDestroy(inner));

  EXPECT(value_at(kept) == 7 && value_at(pooled) == 8);
  EXPECT(cuMemsetD32(word, 0, 1) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMemsetD32(total, 0, 1) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMemFree(word) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuStreamSynchronize(stream) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT(cuEventQuery(event) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT(launch(function) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT(cuModuleUnload(module) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT_DONE(cuMemFree(pooled));
}

static void handles_keep_their_context() {
  create_context();
  CUstream stream;
  CUevent event;
  CUmodule module;
  CUfunction function;
  EXPECT_DONE(cuStreamCreate(&stream, 0));
  EXPECT_DONE(cuEventCreate(&event, 0));
  EXPECT_DONE(cuModuleLoadData(&module, kPtx));
  EXPECT_DONE(cuModuleGetFunction(&function, module, "add_one"));
  create_context();
  EXPECT(launch(function) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT(cuEventRecord(event, nullptr) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT_DONE(launch(function, stream));
  EXPECT_DONE(cuEventRecord(event, stream));
  EXPECT_DONE(cuStreamWaitEvent(nullptr, event, 0));
  CUdeviceptr total;
  EXPECT_DONE(cuModuleGetGlobal(&total, nullptr, module, "total"));
  EXPECT(value_at(total) == 4);
}

static void a_library_in_two_contexts() {
  CUlibrary library;
  CUkernel kernel;
  CUdeviceptr total;
  EXPECT_DONE(cuInit(0));
  EXPECT_DONE(
      cuLibraryLoadData(&library, std::string(kPtx).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_DONE(cuLibraryGetKernel(&kernel, library, "add_one"));
  EXPECT(cuLibraryGetGlobal(&total, nullptr, library, "total") == CUDA_ERROR_INVALID_CONTEXT);
  for (int round = 0; round < 2; ++round) {
    create_context();
    EXPECT_DONE(launch(reinterpret_cast<CUfunction>(kernel)));
    EXPECT_DONE(cuLibraryGetGlobal(&total, nullptr, library, "total"));
    EXPECT(value_at(total) == 4);
  }
}

static void primary_references() {
  CUcontext primary, again;
  EXPECT_DONE(cuInit(0));
  EXPECT(cuDevicePrimaryCtxRelease(0) == CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_DONE(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT_DONE(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT(again == primary && current() == nullptr);
  EXPECT(cuCtxDestroy(primary) == CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_DONE(cuCtxSetCurrent(primary));
  const CUdeviceptr word = allocate_word();
  EXPECT_DONE(cuDevicePrimaryCtxRelease(0));
  EXPECT_DONE(cuMemsetD32(word, 0, 1));
  EXPECT_DONE(cuDevicePrimaryCtxRelease(0));
  EXPECT(current() == primary && !is_primary_active());
  expect_all_give(CUDA_ERROR_CONTEXT_IS_DESTROYED, word);

  EXPECT_DONE(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT(cuMemsetD32(word, 0, 1) == CUDA_ERROR_INVALID_VALUE);
  EXPECT_DONE(cuDevicePrimaryCtxReset(0));
  expect_all_give(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_DONE(cuDevicePrimaryCtxRelease(0));
}

static int counted_once() {
  int value = 0;
  count<<<1, 1>>>();
  EXPECT_OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}

static void the_runtime_holds_the_primary() {
  EXPECT(counted_once() == 6);
  CUcontext primary;
  EXPECT_DONE(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT(current() == primary);
  EXPECT_DONE(cuDevicePrimaryCtxRelease(0));
  EXPECT(counted_once() == 7);
  EXPECT_OK(cudaDeviceReset());
  EXPECT(current() == primary && !is_primary_active());
  expect_all_give(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT(counted_once() == 6);
}

static void the_runtime_uses_the_current_context() {
  const CUcontext created = create_context();
  EXPECT(counted_once() == 6);
  EXPECT(current() == created && !is_primary_active());
  EXPECT_OK(cudaSetDevice(0));
  EXPECT(current() != created && is_primary_active());
  EXPECT(counted_once() == 6);
  EXPECT_DONE(cuCtxPushCurrent(created));
  EXPECT(counted_once() == 7);
  // This leaves the context's memory alone.
  const CUdeviceptr word = allocate_word();
  EXPECT_OK(cudaDeviceReset());
  EXPECT_DONE(cuMemsetD32(word, 0, 1));
  EXPECT(counted_once() == 6);
}

// Each context has a default stream of its own, and a wait for one context is none for the other.
static void store_from_two_contexts(bool waits_for_first) {
  const CUcontext first = create_context();
  int* word = reinterpret_cast<int*>(allocate_word());
  store<<<1, 1>>>(word, 1);
  create_context();
  EXPECT_DONE(cuCtxSynchronize_v2(waits_for_first ? first : nullptr));
  store<<<1, 1>>>(word, 2);
  EXPECT_DONE(cuCtxSynchronize());
}

static void ordered_contexts() { store_from_two_contexts(true); }

static void store_to_variable_after_reset() {
  int* address = nullptr;
  EXPECT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), counter));
  EXPECT_OK(cudaDeviceReset());
  store<<<1, 1>>>(address, 1);
  cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(before_init),
                       SCENARIO(with_no_context),
                       SCENARIO(after_destroying),
                       SCENARIO(destroyed_by_another_thread),
                       SCENARIO(the_stack),
                       SCENARIO(resources_end_with_their_context),
                       SCENARIO(handles_keep_their_context),
                       SCENARIO(a_library_in_two_contexts),
                       SCENARIO(primary_references),
                       SCENARIO(the_runtime_holds_the_primary),
                       SCENARIO(the_runtime_uses_the_current_context),
                       SCENARIO(ordered_contexts),
                       {"unordered_contexts", [] { store_from_two_contexts(false); }},
                       {"variable_after_reset", store_to_variable_after_reset}});
}
