// The calls that issue work to a stream, or wait for it. While the stream is being captured, work becomes a
// node of a graph instead, and a wait is refused and spoils the capture.
#pragma once

#include <functional>
#include <optional>

#include "cuda/commands.h"
#include "cuda/streams.h"

namespace warpsan::cuda {

// Passes on the error of a command that could not be made.
Status issue(const Stream& stream, StatusOr<Command> command);
Status issue_copy(const Stream& stream, Call call, const StatusOr<Copy>& copy, CallMode mode);
Status issue_batch(const Stream& stream, const Call& call, const StatusOr<std::vector<BatchedCopy>>& copies);
Status issue_fill(const Stream& stream, Call call, const Fill& fill, CallMode mode);
Status launch_kernel(const Stream& stream, const KernelLaunch& launch, const LaunchOrder& order = {});
Status launch_graph(const Stream& stream, u64 executable);
// Only checks its arguments, since a launch needs no preparing here.
Status upload_graph(const Stream& stream, u64 executable);
// Unlike a host function, a callback cannot be captured.
Status add_callback(const Stream& stream, const Call& call, std::function<void()> callback);
// With no pool, the device's current one serves.
StatusOr<u64> allocate_in_stream(const Stream& stream, Call call, u64 size, std::optional<u64> pool = {});

// The flags are CUDA's. In a capture, an ordinary record or wait only makes edges; an external one is a node.
Status record_event(const Stream& stream, u64 event, u32 flags);
Status wait_for_event(const Stream& stream, u64 event, u32 flags);

// `call` is the name of the CUDA call, for a report of a hang.
Status synchronize_stream(const Stream& stream, std::string_view call);
Status query_stream(const Stream& stream, std::string_view call);
Status synchronize_event(System& system, u64 event, std::string_view call);
Status query_event(System& system, u64 event, std::string_view call);

}  // namespace warpsan::cuda
