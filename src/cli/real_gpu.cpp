#include "cli/real_gpu.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include "cli/build_cache.h"
#include "cli/installation.h"

namespace warpsan::cli {
namespace {

constexpr int kOldestDriver = 12030;
constexpr u32 kOldestGpu = 70;

template <typename Function, typename... Arguments>
CUresult call_driver(void* driver, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(driver, name));
  return function == nullptr ? CUDA_ERROR_NOT_SUPPORTED : function(arguments...);
}

tl::unexpected<Error> lacking(std::string_view what) {
  return unsupported(fmt::format("`--gpu` needs {}; without it, warpsan checks on the CPU", what));
}

}  // namespace

Result<u32> architecture_of_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return lacking("NVIDIA's driver, and `libcuda.so.1` cannot be loaded");
  int version = 0;
  call_driver<decltype(cuDriverGetVersion)>(driver, "cuDriverGetVersion", &version);
  if (const CUresult result = call_driver<decltype(cuInit)>(driver, "cuInit", 0); result != CUDA_SUCCESS) {
    const char* name = "an error";
    call_driver<decltype(cuGetErrorName)>(driver, "cuGetErrorName", result, &name);
    return lacking(
        fmt::format("a GPU, and the driver finds none (`{}`)", name == nullptr ? "an error" : name));
  }
  if (version < kOldestDriver) return lacking("a driver for CUDA 12.3 or later");

  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    call_driver<decltype(cuDeviceGetAttribute)>(driver, "cuDeviceGetAttribute", &value, which, 0);
    return static_cast<u32>(value);
  };
  const u32 architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (architecture < kOldestGpu) return lacking("a GPU of Volta's generation or a later one");
  return architecture;
}

Result<std::filesystem::path> prepare_instrumented_cache() {
  std::filesystem::path folder = cache_folder() / "twins";
  return create_private_folder(cache_folder())
      .and_then([&] { return claim_private_folder(folder); })
      .map([&] {
        trim_cache(folder);
        return folder;
      });
}

}  // namespace warpsan::cli
