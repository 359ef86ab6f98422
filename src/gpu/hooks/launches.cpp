// Launches, and the streams that they may wait on.
#include <fmt/core.h>

#include "gpu/hooks/hooks.h"
#include "source/host_stack.h"

using namespace warpsan;
using namespace warpsan::gpu;

namespace {

CUresult report_old_launch(const char* call, CUresult result) {
  Session::Access()->reporter().add({.message = fmt::format("a launch by `{}` was not checked", call),
                                     .site = source::host_site(source::capture_host_stack(), "called here"),
                                     .help = {"use `cuLaunchKernel`"}});
  return result;
}

}  // namespace

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void** kernelParams, void** extra) {
  return Session::Access()->launch(
      {.config = {gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream},
       .function = f,
       .arguments = kernelParams,
       .extra = extra,
       .run_unchecked = [&] {
         return WARPSAN_REAL(cuLaunchKernel)(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                             sharedMemBytes, hStream, kernelParams, extra);
       }});
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                                   unsigned sharedMemBytes, CUstream hStream, void** kernelParams) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
  return Session::Access()->launch({.config = {gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                               sharedMemBytes, hStream, &cooperative, 1},
                                    .function = f,
                                    .arguments = kernelParams,
                                    .run_unchecked = [&] {
                                      return WARPSAN_REAL(cuLaunchCooperativeKernel)(
                                          f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                          sharedMemBytes, hStream, kernelParams);
                                    }});
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  const auto run_unchecked = [&] { return WARPSAN_REAL(cuLaunchKernelEx)(config, f, kernelParams, extra); };
  if (config == nullptr) return run_unchecked();
  return Session::Access()->launch({.config = *config,
                                    .function = f,
                                    .arguments = kernelParams,
                                    .extra = extra,
                                    .run_unchecked = run_unchecked});
}

WARPSAN_HOOK cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 CUstream stream, void** arguments, void** extra) {
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                        per_thread(stream), arguments, extra);
}

WARPSAN_HOOK cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned block_x, unsigned block_y,
                                            unsigned block_z, unsigned shared_bytes, CUstream stream,
                                            void** arguments) {
  return cuLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                                   per_thread(stream), arguments);
}

WARPSAN_HOOK cuLaunchKernelEx_ptsz(const CUlaunchConfig* config, CUfunction function, void** arguments,
                                   void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUlaunchConfig own = *config;
  own.hStream = per_thread(own.hStream);
  return cuLaunchKernelEx(&own, function, arguments, extra);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

CUresult cuLaunch(CUfunction f) { return report_old_launch(__func__, WARPSAN_REAL(cuLaunch)(f)); }

CUresult cuLaunchGrid(CUfunction f, int grid_width, int grid_height) {
  return report_old_launch(__func__, WARPSAN_REAL(cuLaunchGrid)(f, grid_width, grid_height));
}

CUresult cuLaunchGridAsync(CUfunction f, int grid_width, int grid_height, CUstream hStream) {
  return report_old_launch(__func__, WARPSAN_REAL(cuLaunchGridAsync)(f, grid_width, grid_height, hStream));
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS* launchParamsList, unsigned numDevices,
                                              unsigned flags) {
  return report_old_launch(
      __func__, WARPSAN_REAL(cuLaunchCooperativeKernelMultiDevice)(launchParamsList, numDevices, flags));
}

#pragma GCC diagnostic pop

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return after(WARPSAN_REAL(cuStreamCreate)(phStream, Flags), [](Session& session) { ++session.streams; });
}

CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int priority) {
  return after(WARPSAN_REAL(cuStreamCreateWithPriority)(phStream, flags, priority),
               [](Session& session) { ++session.streams; });
}
