// Work that can be issued to a stream or kept as a graph's node, and the ways to make each kind.
#pragma once

#include <any>
#include <span>
#include <vector>

#include "cuda/edges.h"
#include "cuda/memory.h"
#include "module/function.h"

namespace warpsan::cuda {

// Which graph a conditional node runs, by the value of its handle.
struct Conditional {
  // The numbers are CUDA's own.
  enum class Kind : u8 { kIf, kWhile, kSwitch };

  Kind kind = Kind::kIf;
  std::vector<u64> bodies;  // 0 asks for a new graph
};

struct Command {
  // The numbers are CUDA's own.
  enum class Kind : u8 {
    kKernel,
    kCopy,
    kFill,
    kHost,
    kChild,
    kEmpty,
    kWait,
    kRecord,
    kAllocate = 10,
    kFree,
    kConditional = 13
  };

  Kind kind = Kind::kEmpty;
  Call call;
  Work work;
  u64 subject = 0;      // an event, a graph, an address or a condition
  std::any parameters;  // what it was made from, for the program to read back
  Conditional conditional;

  // A child graph, or the bodies of a conditional node.
  std::span<u64> graphs() { return kind == Kind::kChild ? std::span(&subject, 1) : conditional.bodies; }
};

struct KernelLaunch {
  const void* function = nullptr;  // a handle
  module::LaunchShape shape;
  void* const* arguments = nullptr;  // points to each in turn
  void* const* extra = nullptr;      // the driver's list, which may name a buffer of them instead
};

// What a launch's attributes say about its order with other work.
struct LaunchOrder {
  bool overlaps_previous = false;
  std::vector<std::pair<u64, Edge>> events;  // that it records, and at which stage
  bool has_other_memory_domain = false;      // than a launch has by default
};

struct HostFunction {
  void (*function)(void*) = nullptr;
  void* data = nullptr;
};

// Each of these keeps its last argument as the command's `parameters`.
StatusOr<Command> kernel_command(Context& context, const KernelLaunch& launch);
StatusOr<Command> copy_command(System& system, Call call, const Copy& copy);
StatusOr<Command> fill_command(System& system, Call call, const Fill& fill);
StatusOr<Command> host_command(Call call, HostFunction host);
StatusOr<Command> allocation_command(System& system, Call call, u64 size);

StatusOr<Command> event_command(System& system, Command::Kind kind, u64 event);
Command free_command(Call call, u64 address);

}  // namespace warpsan::cuda
