#include "gpu/device.h"

namespace warpsan::gpu {
namespace {

DeviceFacts facts_of_present_device() {
  CUdevice device = 0;
  WARPSAN_REQUIRE(cuCtxGetDevice, &device);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    WARPSAN_REQUIRE(cuDeviceGetAttribute, &value, which, device);
    return static_cast<u32>(value);
  };
  return {.architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
}

CUfunction function_of(const KernelName& name, CUfunction handle) {
  if (name.is_for_any_context)
    WARPSAN_REQUIRE(cuKernelGetFunction, &handle, reinterpret_cast<CUkernel>(handle));
  return handle;
}

}  // namespace

Device::Device(Allocations& allocations, const Settings& settings)
    : allocations_(allocations),
      stuck_seconds_(settings.gpu.stuck_seconds),
      facts_(facts_of_present_device()) {}

Shadow& Device::shadow() {
  if (!shadow_) shadow_.emplace(facts_, allocations_, stuck_seconds_);
  return *shadow_;
}

Device::Code& Device::code_of(const Image& image) {
  const auto [entry, is_new] = codes_.try_emplace(&image);
  Code& code = entry->second;
  if (!is_new) return code;
  Result<engine::DeviceCode> ptx =
      engine::extract_ptx(image.bytes(), "the PTX that the program loaded", facts_.architecture);
  if (!ptx) {
    if (ptx.error().kind != Error::Kind::kUnsupported)
      code.obstacle = {{engine::cause_of(ptx.error().kind), ptx.error().message}};
  } else if (auto module = engine::Module::read(std::move(*ptx))) {
    code.image = std::make_unique<LoadedImage>(image, std::move(*module), allocations_);
  } else {
    code.obstacle = {module.error()};
  }
  return code;
}

// PTX for an older target than the machine code's may be another program: libraries choose their tile sizes
// by it, and the host has to agree.
bool Device::has_ptx(const KernelName& name, CUfunction handle) {
  Code& code = code_of(*name.image);
  if (code.image == nullptr) return code.obstacle.has_value();
  if (const auto known = code.is_described.find(name.mangled); known != code.is_described.end())
    return known->second;
  const ptx::Module& syntax = code.image->module().syntax();
  return code.is_described[name.mangled] =
             syntax.find_function(name.mangled) != nullptr &&
             attribute_of(function_of(name, handle), CU_FUNC_ATTRIBUTE_PTX_VERSION) == syntax.target;
}

Kernel& Device::kernel(const KernelName& name, CUfunction handle) {
  Code& code = code_of(*name.image);
  if (code.obstacle) throw Obstacle(*code.obstacle);
  if (const auto known = code.kernels.find(name.mangled); known != code.kernels.end()) return known->second;
  return code.kernels.try_emplace(name.mangled, *code.image, name.mangled, function_of(name, handle), facts_)
      .first->second;
}

}  // namespace warpsan::gpu
