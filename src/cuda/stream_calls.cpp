#include "cuda/stream_calls.h"

#include <utility>

#include "cuda/system.h"

namespace warpsan::cuda {
namespace {

constexpr u32 kExternalEvent = 1;  // the flag of both a record and a wait

// Whether a capture takes or forbids what is issued to the stream.
bool meets_capture(const Stream& stream) {
  const Captures& captures = stream.system().captures();
  return captures.blocks(stream) || captures.is_capturing(stream);
}

// For a call that a capture forbids.
Status outside_capture(const Stream& stream, const std::function<Status(System&)>& body) {
  Captures& captures = stream.system().captures();
  if (captures.blocks(stream)) return captures.invalidate(stream, Status::kCaptureImplicit);
  if (captures.is_capturing(stream)) return captures.invalidate(stream, Status::kCaptureUnsupported);
  return body(stream.system());
}

Status with_work_before(System& system, u64 event,
                        const std::function<Status(const order::Completions&)>& body) {
  const StatusOr<order::Completions> work = system.streams().work_before(event);
  if (!work) return work.error();
  if (system.captures().is_captured(event)) return system.captures().refuse_event(event);
  return body(*work);
}

Status capture_external(const Stream& stream, Command command) {
  Captures& captures = stream.system().captures();
  return captures.is_capturing(stream) ? captures.add(stream, std::move(command)) : Status::kIllegalState;
}

}  // namespace

Status issue(const Stream& stream, StatusOr<Command> command) {
  Captures& captures = stream.system().captures();
  if (captures.blocks(stream)) return captures.invalidate(stream, Status::kCaptureImplicit);
  if (!command) return command.error();
  if (captures.is_capturing(stream)) return captures.add(stream, std::move(*command));
  return stream.system().graphs().run(std::move(*command), stream.id);
}

Status issue_copy(const Stream& stream, Call call, const StatusOr<Copy>& copy, CallMode mode) {
  if (!copy) return copy.error();
  if (mode == CallMode::kAsynchronous && meets_capture(stream))
    return issue(stream, copy_command(stream.system(), std::move(call), *copy));
  return outside_capture(stream,
                         [&](System& system) { return system.memory().copy(call, *copy, stream.id, mode); });
}

Status issue_batch(const Stream& stream, const Call& call, const StatusOr<std::vector<BatchedCopy>>& copies) {
  if (!copies) return copies.error();
  if (stream.id == stream.context->default_stream()) return Status::kInvalidValue;
  return outside_capture(
      stream, [&](System& system) { return system.memory().copy_batch(call, *copies, stream.id); });
}

Status issue_fill(const Stream& stream, Call call, const Fill& fill, CallMode mode) {
  if (mode == CallMode::kAsynchronous && meets_capture(stream))
    return issue(stream, fill_command(stream.system(), std::move(call), fill));
  return outside_capture(stream,
                         [&](System& system) { return system.memory().fill(call, fill, stream.id, mode); });
}

Status launch_graph(const Stream& stream, u64 executable) {
  return outside_capture(stream,
                         [&](System& system) { return system.graphs().launch(executable, stream.id); });
}

Status upload_graph(const Stream& stream, u64 executable) {
  return outside_capture(stream, [&](System& system) {
    return system.graphs().is_executable(executable) ? Status::kSuccess : Status::kInvalidValue;
  });
}

Status add_callback(const Stream& stream, const Call& call, std::function<void()> callback) {
  return outside_capture(stream, [&](System& system) {
    system.timeline().submit(stream.id, call, HostWork{std::move(callback)});
    return Status::kSuccess;
  });
}

StatusOr<u64> allocate_in_stream(const Stream& stream, Call call, u64 size, std::optional<u64> pool) {
  const Pools& pools = stream.context->device().pools();
  if (pool && !pools.attributes.contains(*pool)) return refuse(Status::kInvalidValue);
  const StatusOr<Command> command = allocation_command(stream.system(), std::move(call), size);
  if (!command) return refuse(command.error());
  const Status status = meets_capture(stream)
                            ? issue(stream, command)
                            : stream.system().memory().allocate_in_stream(
                                  command->call, command->subject, pool.value_or(pools.current), stream.id);
  if (status != Status::kSuccess) return refuse(status);
  return command->subject;
}

Status record_event(const Stream& stream, u64 event, u32 flags) {
  System& system = stream.system();
  if ((flags & ~kExternalEvent) != 0) return Status::kInvalidValue;
  if (system.streams().owner_of_event(event) != stream.context) return Status::kInvalidHandle;
  Captures& captures = system.captures();
  captures.forget_event(event);
  if (flags == kExternalEvent)
    return capture_external(stream, {.kind = Command::Kind::kRecord, .subject = event});
  return captures.is_capturing(stream) ? captures.record(event, stream)
                                       : system.streams().record(event, stream.id);
}

Status wait_for_event(const Stream& stream, u64 event, u32 flags) {
  System& system = stream.system();
  if ((flags & ~kExternalEvent) != 0) return Status::kInvalidValue;
  const StatusOr<Command> wait = event_command(system, Command::Kind::kWait, event);
  if (!wait) return wait.error();
  if (flags == kExternalEvent) return capture_external(stream, *wait);
  Captures& captures = system.captures();
  if (captures.is_capturing(stream) || captures.is_captured(event)) return captures.wait(stream, event);
  return system.graphs().run(*wait, stream.id);
}

Status synchronize_stream(const Stream& stream, std::string_view call) {
  return outside_capture(stream, [&](System& system) {
    return system.timeline().wait_for(system.timeline().order().work_of(stream.id), call);
  });
}

Status query_stream(const Stream& stream, std::string_view call) {
  return outside_capture(stream, [&](System& system) {
    return system.timeline().query(system.timeline().order().work_of(stream.id), call);
  });
}

Status synchronize_event(System& system, u64 event, std::string_view call) {
  return with_work_before(system, event,
                          [&](const auto& work) { return system.timeline().wait_for(work, call); });
}

Status query_event(System& system, u64 event, std::string_view call) {
  return with_work_before(system, event,
                          [&](const auto& work) { return system.timeline().query(work, call, event); });
}

}  // namespace warpsan::cuda
