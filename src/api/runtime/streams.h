// The ways in which a call can concern a stream, which differ while that is being captured.
#pragma once

#include "api/runtime/commands.h"

namespace warpsan::cudart {

using cuda::Stream;
using StreamBody = std::function<Status(Context&, const Stream&)>;
using CommandMaker = std::function<StatusOr<Command>(Context&)>;

// These take the engine's handle, in which the null stream has been resolved.

// For a call that neither issues work nor waits.
cudaError_t about_stream(u64 stream, const StreamBody& body);
// For one that a capture forbids.
cudaError_t outside_capture(u64 stream, const StreamBody& body);
// Adds the command to the stream's capture. If there is none, `now` runs, or else the command itself.
cudaError_t issue(u64 stream, const CommandMaker& make, const StreamBody& now = {});

// A name that ends in "Async" does not wait.
cudaError_t issue_copy(const char* name, u64 stream,
                       const std::function<StatusOr<cuda::Copy>(Context&)>& make);
cudaError_t issue_fill(const char* name, u64 stream, const cuda::Fill& fill);

}  // namespace warpsan::cudart
