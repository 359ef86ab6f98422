// Starting the driver, and devices with their primary contexts.
#include <fmt/core.h>

#include "api/common/properties.h"
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

CUresult cuInit(unsigned Flags) {
  if (Flags != 0) return CUDA_ERROR_INVALID_VALUE;
  cuda::Process::instance().initialise_driver();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* driverVersion) { return result_of(give(driverVersion, CUDA_VERSION)); }

CUresult cuDeviceGetCount(int* count) {
  return with_system([&](System& system) { return give(count, system.device_count()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return with_device(ordinal, [&](Device& found) { return give(device, found.ordinal()); });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return with_device(
      dev, [&](Device& device) { return give(pi, read_attribute(device, static_cast<int>(attrib))); });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return with_device(dev, [&](Device& device) {
    if (name == nullptr || len <= 0) return Status::kInvalidValue;
    const cudaDeviceProp properties = properties_of(device.model());
    *fmt::format_to_n(name, len - 1, "{}", properties.name).out = '\0';
    return Status::kSuccess;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) {
  return with_device(dev, [&](Device& device) { return give(uuid, properties_of(device.model()).uuid); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return with_device(dev, [&](Device& device) { return give(bytes, device.model().memory_bytes); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice dev) {
  const CUresult result = cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev);
  return result != CUDA_SUCCESS
             ? result
             : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return with_device(dev, [&](Device& device) {
    return pctx == nullptr ? Status::kInvalidValue : give_pointer(pctx, device.retain_primary().handle());
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return with_device(
      dev, [](Device& device) { return device.release_primary(Call::here("cuDevicePrimaryCtxRelease")); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  return with_device(dev, [](Device& device) {
    device.primary().end(Call::here("cuDevicePrimaryCtxReset"));
    return Status::kSuccess;
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags) {
  return with_device(dev, [&](Device& device) { return device.primary().set_flags(flags); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  return with_device(dev, [&](Device& device) {
    if (active != nullptr) *active = device.primary().is_active() ? 1 : 0;
    return give(flags, device.primary().flags());
  });
}
