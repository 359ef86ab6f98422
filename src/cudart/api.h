// What every entry point shares: the call lock, the thread's last error, and the way from CUDA's handles
// and pointers to the engine's numbers.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>
#include <string>

#include "engine/host_stack.h"
#include "engine/process.h"

#define WARPSAN_EXPORT extern "C" [[gnu::visibility("default")]]

namespace warpsan::cudart {

using engine::Context;
using engine::Status;

// Makes a failure the thread's last error.
cudaError_t remember(Status status);
cudaError_t& last_error();

// For a call that needs the device. After a failed launch it gives the sticky error instead.
cudaError_t call(const std::function<Status(Context&)>& body);
// For one that works even then.
cudaError_t query(const std::function<Status(Context&)>& body);
cudaError_t call_in(u64 stream_handle, const std::function<Status(Context&, const engine::Stream&)>& body);

inline engine::Call from_here(std::string name) { return {std::move(name), engine::capture_host_stack()}; }

inline u64 number_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

template <typename Pointer>
Pointer pointer_from(u64 number) {
  return reinterpret_cast<Pointer>(number);
}

template <typename T, typename Value>
Status give(T* out, Value value) {
  if (out == nullptr) return Status::kInvalidValue;
  *out = static_cast<T>(value);
  return Status::kSuccess;
}

template <typename Pointer>
Status give_pointer(Pointer* out, const engine::StatusOr<u64>& address) {
  return address ? give(out, pointer_from<Pointer>(*address)) : address.error();
}

}  // namespace warpsan::cudart
