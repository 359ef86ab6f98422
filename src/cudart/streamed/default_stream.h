// The files in this folder are compiled twice: once for each meaning of the null stream.
#pragma once

#include "cudart/api.h"

namespace warpsan::cudart {

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline namespace per_thread {
inline constexpr u64 kNullStream = engine::Streams::kPerThread;
#else
inline namespace legacy {
inline constexpr u64 kNullStream = engine::Streams::kLegacy;
#endif

inline cudaError_t on_stream(cudaStream_t stream,
                             const std::function<Status(Context&, const engine::Stream&)>& body) {
  return call_in(stream == nullptr ? kNullStream : number_of(stream), body);
}

}  // inline namespace
}  // namespace warpsan::cudart
