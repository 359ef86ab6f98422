#include "run/saved_checkpoint.h"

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
    const u64 position = region.offset_in_object(offset);
    reinterpret_cast<u8&>(saved.undefined[position / 8]) |= bytes << position % 8;
  }
}

void restore_definedness(Region& region, std::string_view undefined) {
  region.define_range(0, region.size);
  for (u32 offset = 0; !undefined.empty() && offset < region.size; offset += 4) {
    const u64 position = region.offset_in_object(offset);
    const u32 bytes = static_cast<u8>(undefined[position / 8]) >> position % 8;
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

std::vector<module::SavedObject> live_objects(const machine::GlobalMemory& memory) {
  std::vector<module::SavedObject> objects;
  memory.for_each_region([&](const Region& region) {
    const Object& object = *region.object;
    if (region.address == object.address)
      objects.push_back({object, std::string(reinterpret_cast<char*>(region.data), object.size)});
    note_undefined_bytes(region, objects.back());
  });
  return objects;
}

// By address. A freed object gives way to a live one that overlaps it.
std::vector<module::SavedObject> all_objects(const Checkpoint& checkpoint,
                                             const machine::GlobalMemory& memory) {
  std::vector<module::SavedObject> live = live_objects(checkpoint.device().memory);
  std::vector<module::SavedObject> all;
  auto next = live.begin();
  memory.for_each_object([&](const Object& object) {
    const bool is_newer = !object.is_host_visible() && object.address >= checkpoint.first_new_address();
    if (!object.is_freed || is_newer) return;
    for (; next != live.end() && next->object.address < object.address + object.size; ++next)
      all.push_back(std::move(*next));
    if (all.empty() || all.back().object.address + all.back().object.size <= object.address)
      all.push_back({object});
  });
  std::move(next, live.end(), std::back_inserter(all));
  return all;
}

}  // namespace

module::SavedLaunch save_checkpoint(const Checkpoint& checkpoint, const machine::GlobalMemory& memory) {
  const machine::Device& device = checkpoint.device();
  const module::LaunchRequest& request = checkpoint.launch().request;
  const module::Module& owner = *request.kernel->module;
  return {.settings = device.settings,
          .number = checkpoint.launch().number,
          .cycles = device.cycles,
          .code = owner.code(),
          .kernel = request.kernel->program.contexts[0].function->name,
          .shape = {request.grid, request.block, request.dynamic_shared_bytes, request.cooperative,
                    request.cluster},
          .registers = request.kernel->registers->find(),
          .parameters = {request.parameters.begin(), request.parameters.end()},
          .host_stack = checkpoint.launch().host_stack,
          .objects = all_objects(checkpoint, memory),
          .variables = {owner.addresses().begin(), owner.addresses().end()},
          .textures = {device.textures.begin(), device.textures.end()},
          .heap_bytes = device.heap_bytes,
          .heap_limit = device.heap_limit};
}

tl::expected<std::unique_ptr<Checkpoint>, report::Gap> load_checkpoint(const module::SavedLaunch& saved,
                                                                       const Settings& settings,
                                                                       std::list<module::Module>& modules) {
  auto device = std::make_unique<machine::Device>(settings);
  device->cycles = saved.cycles;
  device->heap_bytes = saved.heap_bytes;
  device->heap_limit = saved.heap_limit;
  device->textures = {saved.textures.begin(), saved.textures.end()};
  for (const module::SavedObject& object : saved.objects) restore_object(object, device->memory);

  tl::expected<module::Module, report::Gap> read = module::Module::read(saved.code);
  if (!read) return tl::unexpected(read.error());
  module::Module& owner = modules.emplace_back(std::move(*read));
  owner.find_variables_at({saved.variables.begin(), saved.variables.end()});
  Result<module::LaunchRequest> request =
      owner.find_kernel(saved.kernel, settings.vector_target).and_then([&](const module::Kernel* kernel) {
        if (saved.registers) kernel->registers->assume(*saved.registers);
        return request_for(saved, *kernel, device->model);
      });
  if (!request) return tl::unexpected(owner.gap_for(request.error()));
  return std::make_unique<Checkpoint>(std::move(device),
                                      PendingLaunch{std::move(*request), saved.host_stack, saved.number});
}

}  // namespace warpsan::run
