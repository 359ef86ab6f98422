// `malloc` and `free` in a kernel.
#include "machine/grid.h"
#include "machine/ops/ops.h"

namespace warpsan::machine {
namespace {

constexpr u64 kSmallestBlock = 16;

std::function<source::Stack()> stack_of(const Step& step) {
  return [program = &step.launch.program, pc = step.pc] { return program->site(pc).stack; };
}

u64 allocate(Step& step, u64 size) {
  Device& device = step.launch.device;
  if (size == 0 || size > device.heap_limit - std::min(device.heap_limit, device.heap_bytes)) return 0;
  device.heap_bytes += align_up(size, kSmallestBlock);
  return device.memory
      .allocate({.size = size, .name = "malloc", .allocated_at = stack_of(step), .is_on_heap = true})
      .address;
}

}  // namespace

void allocate_on_heap(Step& step, const lower::Op& op) {
  expect_serial_run(step);
  step.use(op, 0, step.lanes, UndefinedUse::Kind::kAddress);
  Lanes low{};
  Lanes high{};
  for (const u32 lane : EachLane(step.lanes)) {
    const u64 address = allocate(step, step.wide_source(op, 0, lane));
    low[lane] = address;
    high[lane] = address >> 32;
  }
  step.write(op.operands.results[0], low, step.lanes);
  step.write(op.operands.results[1], high, step.lanes);
}

void free_on_heap(Step& step, const lower::Op& op) {
  expect_serial_run(step);
  step.use(op, 0, step.lanes, UndefinedUse::Kind::kAddress);
  Device& device = step.launch.device;
  for (const u32 lane : EachLane(step.lanes)) {
    const u64 address = step.wide_source(op, 0, lane);
    if (address == 0) continue;
    const Object* object = device.memory.object_near(address);
    if (object == nullptr || !object->is_on_heap || object->address != address) {
      return step.fail(Failure::Kind::kMisuse,
                       "`free` got a pointer that did not come from `malloc` in a kernel");
    }
    if (object->is_freed) return step.fail(Failure::Kind::kMisuse, "memory is freed twice");
    for (Grid* grid : device.grids) grid->forget_accesses_to(*object);
    device.heap_bytes -= align_up(object->size, kSmallestBlock);
    device.memory.free_in_kernel(address, stack_of(step));
  }
}

}  // namespace warpsan::machine
