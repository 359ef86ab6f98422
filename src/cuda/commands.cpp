#include "cuda/commands.h"

#include <utility>

#include "cuda/system.h"

namespace warpsan::cuda {

StatusOr<Command> kernel_command(Context& context, const KernelLaunch& launch) {
  const source::HostStack caller = source::capture_host_stack();
  const StatusOr<module::Function*> found = context.loader().find_function(launch.function, caller);
  if (!found) {
    const bool is_bad_handle =
        found.error() == Status::kInvalidDeviceFunction || found.error() == Status::kInvalidHandle;
    // Otherwise its code could not be loaded, and later kernels would be judged on data that it never wrote.
    if (!is_bad_handle) context.system().timeline().fail(found.error());
    return refuse(found.error());
  }
  const module::Function& function = **found;
  std::vector<void*> packed;
  if (launch.arguments == nullptr) packed = function.arguments_in(launch.extra);
  auto request = function.make_request(launch.shape, packed.empty() ? launch.arguments : packed.data());
  if (!request) return refuse(status_of(request.error()));
  return Command{
      Command::Kind::kKernel, {.stack = caller}, KernelWork{function.name(), std::move(*request)}, 0, launch};
}

StatusOr<Command> copy_command(System& system, Call call, const Copy& copy) {
  return system.memory().plan(copy).map([&](Work&& work) {
    return Command{Command::Kind::kCopy, std::move(call), std::move(work), 0, copy};
  });
}

StatusOr<Command> fill_command(System& system, Call call, const Fill& fill) {
  return system.memory().plan(fill).map([&](Work&& work) {
    return Command{Command::Kind::kFill, std::move(call), std::move(work), 0, fill};
  });
}

StatusOr<Command> host_command(Call call, HostFunction host) {
  if (host.function == nullptr) return refuse(Status::kInvalidValue);
  return Command{Command::Kind::kHost, std::move(call), HostWork{[host] { host.function(host.data); }}, 0,
                 host};
}

StatusOr<Command> allocation_command(System& system, Call call, u64 size) {
  return system.memory().reserve(call, size).map([&](u64 address) {
    return Command{Command::Kind::kAllocate, std::move(call), {}, address, size};
  });
}

StatusOr<Command> event_command(System& system, Command::Kind kind, u64 event) {
  if (system.streams().owner_of_event(event) == nullptr) return refuse(Status::kInvalidHandle);
  return Command{.kind = kind, .subject = event};
}

Command free_command(Call call, u64 address) { return {Command::Kind::kFree, std::move(call), {}, address}; }

}  // namespace warpsan::cuda
