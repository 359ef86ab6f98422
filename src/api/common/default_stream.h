// The files in the folders named `streamed` are compiled twice: once for each meaning of the null stream.
#pragma once

#include "api/common/arguments.h"

namespace warpsan::api {

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline namespace per_thread {
inline constexpr u64 kNullStream = cuda::Streams::kPerThread;
#else
inline namespace legacy {
inline constexpr u64 kNullStream = cuda::Streams::kLegacy;
#endif

inline u64 handle_of(cudaStream_t stream) { return stream == nullptr ? kNullStream : number_of(stream); }

}  // inline namespace
}  // namespace warpsan::api
