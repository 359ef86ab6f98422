// What every entry point shares: the call lock, the thread's last error, and the way from CUDA's handles
// and pointers to the engine's numbers.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>
#include <string>

#include "api/runtime/entry_points.h"
#include "cuda/process.h"
#include "source/host_stack.h"

namespace warpsan::cudart {

using cuda::Context;
using cuda::Status;
using cuda::status_of;
using cuda::StatusOr;

// Makes a failure the thread's last error.
cudaError_t remember(Status status);
cudaError_t& last_error();
// Whether the thread has used the device through the runtime, which makes the primary context current.
bool& has_used_runtime();
// Whether the thread's next launch is a `<<<>>>`, whose result the program never sees.
bool& is_in_launch_stub();

// For a call that needs the device. After a failed launch it gives the sticky error instead.
cudaError_t call(const std::function<Status(Context&)>& body);
// For one that works even then.
cudaError_t query(const std::function<Status(Context&)>& body);
// The same, for one that names a device.
cudaError_t about_device(int device, const std::function<Status(Context&)>& body);

// While one lasts, reports name it in place of the runtime calls that serve it, and those leave the thread's
// last error alone.
class OuterCall {
 public:
  explicit OuterCall(const char* name);
  OuterCall(const OuterCall&) = delete;
  OuterCall& operator=(const OuterCall&) = delete;
  ~OuterCall();

 private:
  cudaError_t last_error_;
};

cuda::Call from_here(const char* name);
// Reports something that warpsan lacks, such as "launch attribute 4".
cudaError_t refuse_feature(const std::string& what);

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
Status give_pointer(Pointer* out, const cuda::StatusOr<u64>& address) {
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

}  // namespace warpsan::cudart
