#include "gpu/device.h"

#include <regex>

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
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .most_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .reads_pageable_memory = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0};
}

// Found without parsing, since a library may have much PTX that is of no use.
u32 target_of(const module::DeviceCode& code) {
  static const std::regex kDirective(R"((?:^|[\r\n])\s*\.target\s+(?:sm|compute)_(\d{2,3}))");
  u32 target = 0;
  for (const module::PtxUnit& unit : code.units) {
    if (std::smatch parts; std::regex_search(unit.text, parts, kDirective))
      target = std::max<u32>(target, std::stoi(parts[1]));
  }
  return target;
}

CUfunction function_of(const KernelName& name, CUfunction handle) {
  if (name.is_for_any_context)
    WARPSAN_REQUIRE(cuKernelGetFunction, &handle, reinterpret_cast<CUkernel>(handle));
  return handle;
}

}  // namespace

Device::Device(Allocations& allocations) : allocations_(allocations), facts_(facts_of_present_device()) {}

Shadow& Device::shadow() {
  if (!shadow_) shadow_.emplace(facts_, allocations_);
  return *shadow_;
}

Device::Code& Device::code_of(const Image& image) {
  const auto [entry, is_new] = codes_.try_emplace(&image);
  Code& code = entry->second;
  if (!is_new) return code;
  Result<module::DeviceCode> ptx =
      module::extract_ptx(image.bytes(), "the PTX that the program loaded", facts_.architecture);
  if (ptx) {
    code.target = target_of(*ptx);
    code.unread = std::move(*ptx);
  } else if (ptx.error().kind != Error::Kind::kUnsupported) {
    code.obstacle = {{report::cause_of(ptx.error().kind), ptx.error().message}};
  }
  return code;
}

bool Device::describes(Code& code, const KernelName& name, CUfunction handle) {
  // PTX for an older target than the machine code's may be another program: libraries choose their tile sizes
  // by it, and the host has to agree.
  if (!code.target || attribute_of(function_of(name, handle), CU_FUNC_ATTRIBUTE_PTX_VERSION) != code.target)
    return false;
  if (code.unread) {
    auto module = module::Module::read(*std::exchange(code.unread, std::nullopt));
    if (module) code.image = std::make_unique<LoadedImage>(*name.image, std::move(*module), allocations_);
    if (!module) code.obstacle = {module.error()};
  }
  return code.obstacle || code.image->module().syntax().find_function(name.mangled) != nullptr;
}

bool Device::has_ptx(const KernelName& name, CUfunction handle) {
  Code& code = code_of(*name.image);
  if (code.obstacle && !code.target) return true;
  if (const auto known = code.is_described.find(name.mangled); known != code.is_described.end())
    return known->second;
  const bool is_described = describes(code, name, handle);
  return code.is_described[name.mangled] = is_described;
}

Kernel& Device::kernel(const KernelName& name, CUfunction handle) {
  Code& code = code_of(*name.image);
  if (code.obstacle) throw Obstacle(*code.obstacle);
  if (const auto known = code.kernels.find(name.mangled); known != code.kernels.end()) return known->second;
  return code.kernels.try_emplace(name.mangled, *code.image, name.mangled, function_of(name, handle), facts_)
      .first->second;
}

void Device::forget_variables() {
  for (const auto& [image, code] : codes_) allocations_.forget_those_of(code.image.get());
}

}  // namespace warpsan::gpu
