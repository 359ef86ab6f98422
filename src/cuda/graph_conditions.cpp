// The part of Graphs that keeps and reads the values of conditional nodes.
//
// Nodes are issued by the call that launches their graph, so that call runs the work ahead of a conditional
// node. The host gains no order by this.
#include <fmt/core.h>

#include "cuda/graphs.h"
#include "source/host_stack.h"

namespace warpsan::cuda {
namespace {

// As for a turn that a thread spends in a wait.
constexpr u64 kStepsPerPass = 1000;

}  // namespace

StatusOr<u64> Graphs::create_condition(Context& owner, const Call& call, u64 graph,
                                       std::optional<u32> initial) {
  if (!graphs_.contains(graph)) return refuse(Status::kInvalidValue);
  return memory_.allocate_device(owner, call, sizeof(u32)).map([&](u64 condition) {
    conditions_[condition] = initial;
    return condition;
  });
}

Status Graphs::reset_conditions(u64 graph, u32 stream) {
  for (const u64 node : graphs_.at(graph)) {
    Command& command = nodes_.at(node).command;
    for (const u64 within : command.graphs()) {
      if (const Status status = reset_conditions(within, stream); status != Status::kSuccess) return status;
    }
    if (command.kind != Command::Kind::kConditional) continue;
    const std::optional<u32> initial = conditions_.at(command.subject);
    if (!initial) continue;
    const Fill fill{{command.subject}, {sizeof(u32)}, {*initial, sizeof(u32)}};
    const Status status = memory_.fill(command.call, fill, stream, CallMode::kAsynchronous);
    if (status != Status::kSuccess) return status;
  }
  return Status::kSuccess;
}

StatusOr<u64> Graphs::choose_body(const Command& command, u32 stream, const order::Completions& awaited,
                                  u64 passes) {
  u32 value = 0;
  StatusOr<Work> read = memory_.plan_read(value, command.subject);
  if (!read) return refuse(read.error());
  if (!timeline_.run_ahead({timeline_.submit(stream, command.call, std::move(*read), awaited)})) {
    return refuse(give_up(command, {.cause = report::Gap::Cause::kUnsupported,
                                    .message = "unsupported conditional node, behind work that cannot end "
                                               "before `cudaGraphLaunch` has returned"}));
  }
  const Conditional& conditional = command.conditional;
  const u32 index = conditional.kind == Conditional::Kind::kSwitch ? value : static_cast<u32>(value == 0);
  if (index >= conditional.bodies.size() || timeline_.has_failed()) return 0;
  if (passes <= max_steps_ / kStepsPerPass) return conditional.bodies[index];
  return refuse(give_up(command, {.cause = report::Gap::Cause::kLimit,
                                  .message = fmt::format("a graph's loop did not end in {} passes", passes),
                                  .help = {"if the loop is meant to run this long, raise `--max-steps`"}}));
}

// Failing also drops the pending read of the condition.
Status Graphs::give_up(const Command& command, report::Gap gap) {
  gap.site = source::host_site(command.call.stack, "the node was made here");
  timeline_.report(gap);
  timeline_.fail(Status::kNotSupported);
  return Status::kNotSupported;
}

}  // namespace warpsan::cuda
