#include "run/snapshot.h"

#include <fmt/core.h>

#include <algorithm>

namespace warpsan::run {
namespace {

using machine::Object;
using machine::Region;

// A byte with any defined bit counts as defined, so that a rerun raises no alarm that the original did not.
void note_undefined_bytes(const Region& region, module::SavedObject& saved) {
  if (region.is_all_defined()) return;
  saved.undefined.resize(divide_up(saved.object.size, u64{8}));
  for (u32 offset = 0; offset < region.size; offset += 4) {
    if (region.is_word_defined(offset)) continue;
    const u32 bits = region.taint(offset, 4).bits;
    u32 bytes = 0;
    for (u32 byte = 0; byte < 4; ++byte) bytes |= (bits >> 8 * byte & 0xFF) == 0xFF ? 1 << byte : 0;
    const u64 place = region.offset_in_object(offset);
    reinterpret_cast<u8&>(saved.undefined[place / 8]) |= bytes << place % 8;
  }
}

void restore_definedness(Region& region, std::string_view undefined) {
  region.define_range(0, region.size);
  for (u32 offset = 0; !undefined.empty() && offset < region.size; offset += 4) {
    const u64 place = region.offset_in_object(offset);
    const u32 bytes = static_cast<u8>(undefined[place / 8]) >> place % 8;
    const u32 count = std::min(region.size - offset, 4U);
    u32 bits = 0;
    for (u32 byte = 0; byte < count; ++byte) bits |= (bytes >> byte & 1) * 0xFF << 8 * byte;
    if (bits != 0) region.copy_taint(offset, count, {.bits = bits});
  }
}

void restore_object(const module::SavedObject& saved, machine::GlobalMemory& memory) {
  const Object& object = saved.object;
  memory.place(object);
  if (object.is_freed) return;
  for (u64 done = 0; done < object.size;) {
    Region& region = *memory.region_at(object.address + done);
    done += saved.bytes.copy(reinterpret_cast<char*>(region.data), region.size, done);
    restore_definedness(region, saved.undefined);
  }
}

Result<module::LaunchRequest> request_for(const module::SavedLaunch& launch, const module::Kernel& kernel,
                                          const machine::DeviceModel& model) {
  if (launch.parameters.size() != kernel.signature.parameter_bytes)
    return invalid("the saved parameters do not fit the kernel");
  std::string parameters = launch.parameters;
  std::vector<void*> arguments;
  for (const module::KernelSignature::Parameter& parameter : kernel.signature.parameters)
    arguments.push_back(parameters.data() + parameter.offset);

  module::Function function(launch.kernel, kernel, model);
  function.allow_large_clusters(true);
  // If this fails, so does the request.
  std::ignore = function.set_max_dynamic_shared_bytes(static_cast<s64>(launch.shape.dynamic_shared_bytes));
  return function.make_request(launch.shape, arguments.data()).map_error([&](module::Refusal) {
    return Error{.message =
                     fmt::format("the saved launch's sizes do not fit the kernel on this {}", model.name)};
  });
}

}  // namespace

LaunchSnapshot::LaunchSnapshot(machine::Device& device, const order::Operation& operation,
                               const module::LaunchRequest& request)
    : memory_(device.memory),
      module_(*request.kernel->module),
      first_new_address_(device.memory.next_device_address()),
      launch_{.settings = device.settings,
              .number = device.launches + 1,
              .cycles = device.cycles,
              .kernel = request.kernel->program.contexts[0].function->name,
              .shape = {request.grid, request.block, request.dynamic_shared_bytes, request.cooperative,
                        request.cluster},
              .parameters = {request.parameters.begin(), request.parameters.end()},
              .host_stack = operation.host_stack,
              .textures = {device.textures.begin(), device.textures.end()},
              .heap_bytes = device.heap_bytes,
              .heap_limit = device.heap_limit} {
  device.memory.for_each_region([&](const Region& region) {
    const Object& object = *region.object;
    if (region.address == object.address)
      launch_.objects.push_back({object, std::string(reinterpret_cast<char*>(region.data), object.size)});
    note_undefined_bytes(region, launch_.objects.back());
  });
}

const module::SavedLaunch& LaunchSnapshot::whole() {
  if (!launch_.code.units.empty()) return launch_;
  launch_.code = module_.code();
  launch_.variables = {module_.addresses().begin(), module_.addresses().end()};

  // Freed objects are kept for the sake of reports. One gives way to a live one at its address.
  std::vector<module::SavedObject> live = std::exchange(launch_.objects, {});
  auto next = live.begin();
  memory_.for_each_object([&](const Object& object) {
    if (!object.is_freed || (!object.is_host_visible() && object.address >= first_new_address_)) return;
    for (; next != live.end() && next->object.address < object.address + object.size; ++next)
      launch_.objects.push_back(std::move(*next));
    const Object* before = launch_.objects.empty() ? nullptr : &launch_.objects.back().object;
    if (before == nullptr || before->address + before->size <= object.address)
      launch_.objects.push_back({object});
  });
  std::move(next, live.end(), std::back_inserter(launch_.objects));
  return launch_;
}

tl::expected<module::LaunchRequest, report::Gap> restore_launch(const module::SavedLaunch& launch,
                                                                machine::Device& device,
                                                                std::list<module::Module>& modules) {
  device.launches = launch.number - 1;
  device.cycles = launch.cycles;
  device.heap_bytes = launch.heap_bytes;
  device.heap_limit = launch.heap_limit;
  device.textures = {launch.textures.begin(), launch.textures.end()};
  for (const module::SavedObject& saved : launch.objects) restore_object(saved, device.memory);

  tl::expected<module::Module, report::Gap> read = module::Module::read(launch.code);
  if (!read) return tl::unexpected(read.error());
  module::Module& module = modules.emplace_back(std::move(*read));
  module.find_variables_at({launch.variables.begin(), launch.variables.end()});
  return module.find_kernel(launch.kernel, device.settings.vector_target)
      .and_then([&](const module::Kernel* kernel) { return request_for(launch, *kernel, device.model); })
      .map_error([&](const Error& error) { return module.gap_for(error); });
}

}  // namespace warpsan::run
