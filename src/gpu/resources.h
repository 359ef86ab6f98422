// Things of our own on the device.
#pragma once

#include <memory>
#include <utility>

#include "gpu/real_driver.h"

namespace warpsan::gpu {

class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  explicit DeviceBuffer(u64 bytes) : bytes_(bytes) { WARPSAN_REQUIRE(cuMemAlloc, &address_, bytes); }
  DeviceBuffer(DeviceBuffer&& other) noexcept { *this = std::move(other); }
  DeviceBuffer& operator=(DeviceBuffer&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~DeviceBuffer() {
    if (address_ != 0) WARPSAN_REAL(cuMemFree)(address_);
  }

  u64 address() const { return address_; }
  u64 bytes() const { return bytes_; }

  void clear(CUstream stream) const {
    if (bytes_ != 0) WARPSAN_REQUIRE(cuMemsetD8Async, address_, 0, bytes_, stream);
  }

  // If it has to grow, it starts again from zeros.
  void reserve(u64 bytes, CUstream stream) {
    if (bytes <= bytes_) return;
    *this = {};
    *this = DeviceBuffer(bytes);
    clear(stream);
  }

 private:
  CUdeviceptr address_ = 0;
  u64 bytes_ = 0;
};

struct Release {
  void operator()(CUmodule module) const { WARPSAN_REAL(cuModuleUnload)(module); }
  void operator()(CUstream stream) const { WARPSAN_REAL(cuStreamDestroy)(stream); }
  void operator()(CUgraph graph) const { WARPSAN_REAL(cuGraphDestroy)(graph); }
  void operator()(CUlinkState link) const { WARPSAN_REAL(cuLinkDestroy)(link); }
  void operator()(u32* pinned) const { WARPSAN_REAL(cuMemFreeHost)(pinned); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline CUfunction function_in(const Owned<CUmodule>& module, const char* name) {
  CUfunction function = nullptr;
  WARPSAN_REQUIRE(cuModuleGetFunction, &function, module.get(), name);
  return function;
}

inline u32 attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  WARPSAN_REQUIRE(cuFuncGetAttribute, &value, attribute, function);
  return value;
}

}  // namespace warpsan::gpu
