// The driver API, with PTX that is loaded as text.
#include <cuda.h>

#include <string>

#include "scenario.h"

#define EXPECT_DONE(...) EXPECT((__VA_ARGS__) == CUDA_SUCCESS)

constexpr char kPtx[] = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 factor = 3;
.visible .entry scale(.param .u64 data, .param .u32 extra) {
  .reg .b32 value, by, more;
  .reg .b64 address;
  ld.param.u64 address, [data];
  ld.param.u32 more, [extra];
  ld.global.u32 by, [factor];
  ld.u32 value, [address];
  mad.lo.u32 value, value, by, more;
  st.u32 [address], value;
  ret;
})";

__global__ void negate(int* data) { *data = -*data; }

static int value_at(CUdeviceptr address) {
  int value = 0;
  EXPECT_DONE(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

static void modules_and_launches() {
  CUdevice device;
  CUcontext context, current;
  EXPECT_DONE(cuInit(0));
  EXPECT_DONE(cuDeviceGet(&device, 0));
  EXPECT_DONE(cuCtxCreate(&context, nullptr, 0, device));
  EXPECT_DONE(cuCtxGetCurrent(&current));
  EXPECT(current == context);

  CUmodule module;
  CUfunction scale;
  EXPECT_DONE(cuModuleLoadData(&module, std::string(kPtx).c_str()));
  EXPECT(cuModuleGetFunction(&scale, module, "absent") == CUDA_ERROR_NOT_FOUND);
  EXPECT_DONE(cuModuleGetFunction(&scale, module, "scale"));
  struct {
    CUdeviceptr data;
    int extra;
  } packed{0, 1};
  CUstream stream;
  EXPECT_DONE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  EXPECT_DONE(cuMemAlloc(&packed.data, sizeof(int)));
  EXPECT_DONE(cuMemsetD16Async(packed.data, 2, 2, stream));
  void* arguments[] = {&packed.data, &packed.extra};
  EXPECT_DONE(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  EXPECT_DONE(cuStreamSynchronize(stream));
  EXPECT(value_at(packed.data) == 0x60007);

  CUdeviceptr factor;
  size_t size = 0;
  EXPECT_DONE(cuModuleGetGlobal(&factor, &size, module, "factor"));
  EXPECT(size == sizeof(int) && value_at(factor) == 3);
  EXPECT_DONE(cuMemsetD32(factor, 2, 1));
  size = sizeof packed.data + sizeof packed.extra;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  EXPECT_DONE(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT(value_at(packed.data) == 0xC000F);
  EXPECT(cuLaunchKernel(scale, 1, 1, 1, 2000, 1, 1, 0, nullptr, arguments, nullptr) ==
         CUDA_ERROR_INVALID_VALUE);
  EXPECT_DONE(cuMemFree(packed.data));
  EXPECT_DONE(cuModuleUnload(module));
  EXPECT_DONE(cuCtxDestroy(context));
}

static void beside_the_runtime() {
  int* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, sizeof(int)));
  CUcontext context = nullptr;
  EXPECT_DONE(cuCtxGetCurrent(&context));
  EXPECT(context != nullptr);
  const auto address = reinterpret_cast<CUdeviceptr>(data);

  decltype(&cuMemsetD32) fill = nullptr;
  EXPECT_OK(cudaGetDriverEntryPointByVersion("cuMemsetD32", reinterpret_cast<void**>(&fill), 12000,
                                             cudaEnableDefault));
  EXPECT_DONE(fill(address, 5, 1));
  CUfunction function;
  EXPECT_OK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(negate)));
  void* arguments[] = {&data};
  EXPECT_DONE(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(value_at(address) == -5);

  const char* name = nullptr;
  EXPECT_DONE(cuGetErrorName(cuMemFree(address + 1), &name));
  EXPECT(name == std::string("CUDA_ERROR_INVALID_VALUE"));
  EXPECT_OK(cudaGetLastError());
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv, {SCENARIO(modules_and_launches), SCENARIO(beside_the_runtime)});
}
