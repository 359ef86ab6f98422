#include "run/simulator.h"

#include <list>
#include <set>

#include "module/module.h"
#include "run/checked_launch.h"
#include "run/host_memory.h"
#include "run/saved_checkpoint.h"
#include "source/host_stack.h"

namespace warpsan::run {
namespace {

using machine::Object;

Allocation allocation_of(const Object& object) {
  MemoryKind kind = MemoryKind::kDevice;
  if (object.kind == Object::Kind::kPinned) kind = MemoryKind::kPinned;
  if (object.kind == Object::Kind::kManaged) kind = MemoryKind::kManaged;
  return {object.address, object.size, kind, !object.is_allocation(), object.is_on_heap};
}

}  // namespace

struct Simulator::State : CheckedDevice {
  using CheckedDevice::CheckedDevice;

  std::list<module::Module> modules;
  HostMemory host_memory{*this};
};

Simulator::Simulator(const Settings& settings, report::Sink& sink, ExplorationFactory* make_exploration)
    : state_(std::make_unique<State>(settings, sink, make_exploration)) {}

Simulator::~Simulator() = default;

const machine::DeviceModel& Simulator::device() const { return state_->machine.model; }

HostMemory& Simulator::host_memory() { return state_->host_memory; }

module::Module* Simulator::load_module(module::DeviceCode code) {
  auto read = module::Module::read(std::move(code));
  if (!read) {
    state_->sink.gap(read.error());
    return nullptr;
  }
  module::Module& module = state_->modules.emplace_back(std::move(*read));
  const Result<void> placed = module.place_variables(state_->machine.memory);
  if (!placed) state_->sink.gap(module.gap_for(placed.error()));
  return placed ? &module : nullptr;
}

const module::Kernel* Simulator::find_kernel(module::Module& module, std::string_view name,
                                             const order::HostStack& caller) {
  const Result<const module::Kernel*> kernel =
      module.find_kernel(name, state_->machine.settings.vector_target);
  if (kernel) return *kernel;
  report::Gap gap = module.gap_for(kernel.error());
  if (!gap.site) gap.site = source::host_site(caller, "first needed here");
  state_->sink.gap(gap);
  return nullptr;
}

std::optional<Allocation> Simulator::find_variable(const module::Module& module, std::string_view name) {
  const Object* object = module.find_variable(name);
  return object == nullptr ? std::nullopt : std::optional(allocation_of(*object));
}

std::optional<u64> Simulator::allocate(u64 size, MemoryKind kind, std::string call,
                                       order::HostStack host_stack) {
  if (size > device().memory_bytes - std::min(device().memory_bytes, allocated_bytes())) return std::nullopt;
  Object object{.size = size, .name = std::move(call), .allocated_at = std::move(host_stack)};
  if (!object.allocated_at) object.allocated_at = [] { return source::Stack{}; };
  if (kind == MemoryKind::kPinned) object.kind = Object::Kind::kPinned;
  if (kind == MemoryKind::kManaged) object.kind = Object::Kind::kManaged;
  state_->expect_work_on(size);
  return state_->machine.memory.allocate(std::move(object)).address;
}

void Simulator::adopt(u64 address, u64 size, std::string call, order::HostStack host_stack,
                      bool is_read_only) {
  state_->machine.memory.adopt({.kind = Object::Kind::kPinned,
                                .address = address,
                                .size = size,
                                .name = std::move(call),
                                .allocated_at = std::move(host_stack),
                                .is_read_only = is_read_only});
}

void Simulator::revive(u64 address) { state_->machine.memory.revive(address); }

void Simulator::free(u64 address, order::HostStack host_stack) {
  machine::Device& device = state_->machine;
  for (machine::Grid* grid : device.grids) grid->forget_object(*device.memory.object_near(address));
  device.memory.free(address, std::move(host_stack));
}

std::optional<Allocation> Simulator::find_allocation(u64 address) const {
  const machine::Region* region = state_->machine.memory.region_at(address);
  return region == nullptr ? std::nullopt : std::optional(allocation_of(*region->object));
}

u64 Simulator::allocated_bytes() const { return state_->machine.memory.allocated_bytes(); }

void Simulator::set_heap_limit(u64 bytes) { state_->machine.heap_limit = bytes; }

void Simulator::empty_heap(const order::HostStack& host_stack) {
  machine::Device& device = state_->machine;
  std::set<u64> blocks;
  device.memory.for_each_region([&](const machine::Region& region) {
    if (region.object->is_on_heap) blocks.insert(region.object->address);
  });
  for (const u64 address : blocks) free(address, host_stack);
  device.heap_bytes = 0;
  device.heap_limit = machine::kUsualHeapLimit;
}

std::unordered_map<u64, machine::Texture>& Simulator::textures() { return state_->machine.textures; }

Pools& Simulator::pools() { return state_->pools; }

void Simulator::claim(const order::Operation& operation, u64 address) { state_->claim(operation, address); }

void Simulator::copy(const order::Operation& operation, u64 to, u64 from, u64 size) {
  state_->copy(operation, to, from, size);
}

void Simulator::fill(const order::Operation& operation, u64 to, Filler value, u64 size) {
  state_->fill(operation, to, value, size);
}

std::optional<module::LaunchRequest> Simulator::restore(const module::SavedLaunch& launch) {
  const auto checkpoint = load_checkpoint(launch, state_->machine.settings, state_->modules);
  if (!checkpoint) {
    state_->sink.gap(checkpoint.error());
    return std::nullopt;
  }
  module::LaunchRequest request = (*checkpoint)->launch().request;
  std::move(**checkpoint).move_into(state_->machine);
  return request;
}

std::unique_ptr<Launch> Simulator::start(const order::Operation& operation,
                                         const module::LaunchRequest& request) {
  state_->pools.resume_checks();
  return std::make_unique<CheckedLaunch>(*state_, operation, request);
}

void Simulator::settle(const order::StreamClock& past) { state_->settle(past); }

std::string Simulator::take_output() { return std::exchange(state_->machine.output, {}); }

u64 Simulator::nanoseconds() const { return state_->machine.cycles; }

void Simulator::add_totals(report::Totals& totals) const {
  totals.warp_instructions = state_->machine.warp_instructions;
  totals.used_lockstep = state_->has_used_lockstep;
  totals.unchecked_launches = state_->filter.rejected();
  totals.used_filters = state_->filter.used_filters();
  if (state_->exploration) totals.exploration = state_->exploration->totals();
}

}  // namespace warpsan::run
