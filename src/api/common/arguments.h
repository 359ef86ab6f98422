// What the runtime and the driver share: the way between C's handles and results and those of `cuda`.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "api/common/entry_points.h"
#include "cuda/context_stack.h"
#include "cuda/process.h"
#include "cuda/stream_calls.h"

namespace warpsan::api {

using cuda::Call;
using cuda::CallMode;
using cuda::Command;
using cuda::Context;
using cuda::Device;
using cuda::refuse;
using cuda::Status;
using cuda::status_of;
using cuda::StatusOr;
using cuda::Stream;
using cuda::System;

// What an entry point does under the call lock, with the object that it acts on.
template <typename Object>
using Body = std::function<Status(Object&)>;

// For a call that allocates or frees at once, which a stream capture may forbid.
inline Body<Context> unless_capture_forbids(Body<Context> body) {
  return [body = std::move(body)](Context& context) {
    const Status status = context.system().captures().admit_unsafe_call();
    return status == Status::kSuccess ? body(context) : status;
  };
}

// A copy or a memset has the mode that its entry point's name says.
inline CallMode mode_of(std::string_view name) {
  return name.ends_with("Async") ? CallMode::kAsynchronous : CallMode::kSynchronous;
}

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

template <typename T, typename Value>
Status give(T* out, StatusOr<Value> result) {
  return result ? give(out, *result) : result.error();
}

template <typename Pointer>
Status give_pointer(Pointer* out, const StatusOr<u64>& address) {
  return address ? give(out, pointer_from<Pointer>(*address)) : address.error();
}

// With no array it gives the count; otherwise as many as fit, and nulls after them.
template <typename Pointer>
Status give_list(Pointer* out, size_t* count, const std::vector<u64>& handles) {
  if (count == nullptr) return Status::kInvalidValue;
  for (size_t i = 0; out != nullptr && i < *count; ++i)
    out[i] = pointer_from<Pointer>(i < handles.size() ? handles[i] : 0);
  return give(count, out == nullptr ? handles.size() : std::min(*count, handles.size()));
}

template <typename Pointer>
std::vector<u64> numbers_of(const Pointer* pointers, size_t count) {
  std::vector<u64> numbers(count);  // a null array gives handles that nothing has
  for (size_t i = 0; pointers != nullptr && i < count; ++i) numbers[i] = number_of(pointers[i]);
  return numbers;
}

}  // namespace warpsan::api
