#include "api/runtime/streams.h"

namespace warpsan::cudart {
namespace {

cuda::Form form_of(std::string_view name) {
  return name.ends_with("Async") ? cuda::Form::kAsynchronous : cuda::Form::kSynchronous;
}

}  // namespace

cudaError_t about_stream(u64 stream, const StreamBody& body) {
  return call([&](Context& context) {
    const auto found = context.streams().find(stream);
    return found ? body(context, *found) : found.error();
  });
}

cudaError_t outside_capture(u64 stream, const StreamBody& body) {
  return about_stream(stream, [&](Context& context, const Stream& found) {
    cuda::Captures& captures = context.captures();
    if (captures.blocks(found)) return captures.invalidate(found, Status::kCaptureImplicit);
    if (captures.position_of(found) != nullptr)
      return captures.invalidate(found, Status::kCaptureUnsupported);
    return body(context, found);
  });
}

cudaError_t issue(u64 stream, const CommandMaker& make, const StreamBody& now) {
  return about_stream(stream, [&](Context& context, const Stream& found) {
    cuda::Captures& captures = context.captures();
    if (captures.blocks(found)) return captures.invalidate(found, Status::kCaptureImplicit);
    const bool is_captured = captures.position_of(found) != nullptr;
    if (!is_captured && now) return now(context, found);
    StatusOr<Command> command = make(context);
    if (!command) return command.error();
    return is_captured ? captures.add(found, std::move(*command))
                       : context.graphs().run(std::move(*command), found.id);
  });
}

cudaError_t issue_copy(const char* name, u64 stream,
                       const std::function<StatusOr<cuda::Copy>(Context&)>& make) {
  const StreamBody now = [&](Context& context, const Stream& found) {
    const StatusOr<cuda::Copy> copy = make(context);
    return copy ? context.memory().copy(from_here(name), *copy, found.id, form_of(name)) : copy.error();
  };
  if (form_of(name) == cuda::Form::kSynchronous) return outside_capture(stream, now);
  return issue(
      stream, [&](Context& context) { return copy_command(context, name, make(context)); }, now);
}

cudaError_t issue_fill(const char* name, u64 stream, const cuda::Fill& fill) {
  const StreamBody now = [&](Context& context, const Stream& found) {
    return context.memory().fill(from_here(name), fill, found.id, form_of(name));
  };
  if (form_of(name) == cuda::Form::kSynchronous) return outside_capture(stream, now);
  return issue(
      stream, [&](Context& context) { return fill_command(context, name, fill); }, now);
}

}  // namespace warpsan::cudart
