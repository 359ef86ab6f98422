// Issues a kernel to a stream or a capture, with what its attributes say about order.
#include <algorithm>
#include <tuple>
#include <utility>

#include "cuda/stream_calls.h"
#include "cuda/system.h"
#include "lower/sync_traits.h"
#include "module/module.h"

namespace warpsan::cuda {
namespace {

// Kernels in two domains need the system's scope to synchronise through memory, and the checker does not tell
// that from the device's. CUDA C++ Programming Guide, "Memory Synchronization Domains".
void report_memory_domain(System& system, const Command& command) {
  const lower::Program& program = std::get<KernelWork>(command.work).request.kernel->program;
  const bool acquires = std::ranges::any_of(program.accesses, [](const lower::Access& access) {
    return access.may_be_global() && (access.acquires() || access.use.is_poll);
  });
  if (!acquires && !lower::SyncTraits(program).releases) return;
  std::ignore = system.report_unsupported(
      "`cudaLaunchAttributeMemSyncDomain` for a kernel that synchronises through global memory",
      {"check it in the default domain; between two domains, its fences and atomics need system scope"});
}

}  // namespace

Status launch_kernel(const Stream& stream, const KernelLaunch& launch, const LaunchOrder& order) {
  System& system = stream.system();
  Captures& captures = system.captures();
  StatusOr<Command> command = kernel_command(*stream.context, launch);
  if (!command || captures.blocks(stream)) return issue(stream, std::move(command));
  for (const auto& [event, edge] : order.events) {
    if (!system.streams().can_record_launch(event, *stream.context)) return Status::kInvalidValue;
  }
  if (order.has_other_memory_domain) report_memory_domain(system, *command);
  if (captures.is_capturing(stream)) {
    Status status = captures.add(stream, std::move(*command), order.overlaps_previous);
    for (const auto& [event, edge] : order.events) {
      if (status == Status::kSuccess) status = captures.record(event, stream, edge);
    }
    return status;
  }
  Timeline& timeline = system.timeline();
  timeline.submit(timeline.order().append_launch(stream.id, {}, {}, order.overlaps_previous), command->call,
                  std::move(command->work));
  for (const auto& [event, edge] : order.events) {
    captures.forget_event(event);
    system.streams().record_launch(event, stream.id, edge);
  }
  return Status::kSuccess;
}

}  // namespace warpsan::cuda
