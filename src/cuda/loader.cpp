#include "cuda/loader.h"

#include <fmt/core.h>

#include "cuda/system.h"
#include "module/module.h"
#include "source/names.h"

namespace warpsan::cuda {

StatusOr<module::Module*> Loader::load(const module::Image& image, const source::HostStack& caller) {
  if (!image.managed_variables.empty() && !context_.is_primary())
    return context_.device().primary().loader().load(image, caller);
  auto entry = modules_.find(&image);
  if (entry == modules_.end()) entry = modules_.emplace(&image, read_module(image, caller)).first;
  return entry->second;
}

StatusOr<module::Function*> Loader::find_function(const void* handle, const source::HostStack& caller) {
  const Images& images = context_.system().images();
  const module::Symbol* symbol = images.registry().find_kernel(handle);
  if (symbol == nullptr) return refuse(Status::kInvalidDeviceFunction);
  const Context* owner = images.owner_of(symbol->image);
  if (owner != nullptr && owner != &context_) return refuse(Status::kInvalidHandle);
  if (!symbol->image->managed_variables.empty() && !context_.is_primary())
    return context_.device().primary().loader().find_function(handle, caller);

  const std::pair key(symbol->image, handle);
  auto entry = functions_.find(key);
  if (entry == functions_.end()) entry = functions_.emplace(key, read_function(*symbol, caller)).first;
  if (!entry->second) return refuse(entry->second.error());
  return &*entry->second;
}

StatusOr<run::Allocation> Loader::find_variable(const void* host_address, const source::HostStack& caller) {
  System& system = context_.system();
  if (const module::Symbol* symbol = system.images().registry().find_variable(host_address)) {
    const auto loaded = load(*symbol->image, caller);
    if (!loaded) return refuse(loaded.error());
    if (const auto variable = run::Simulator::find_variable(**loaded, symbol->name)) return *variable;
    return refuse(Status::kInvalidSymbol);
  }
  // Host code names a managed variable by its own address.
  const auto address = reinterpret_cast<u64>(host_address);
  const auto managed = system.simulator().find_allocation(address);
  if (managed && managed->is_variable && managed->kind == run::MemoryKind::kManaged &&
      managed->address == address)
    return *managed;
  return refuse(Status::kInvalidSymbol);
}

StatusOr<run::Allocation> Loader::variable_named(const module::Image* image, const std::string& name) {
  if (!context_.system().images().is_open(image)) return refuse(Status::kInvalidHandle);
  const auto loaded = load(*image, source::capture_host_stack());
  if (!loaded) return refuse(loaded.error());
  if (const auto variable = run::Simulator::find_variable(**loaded, name)) return *variable;
  return refuse(Status::kNotFound);
}

void Loader::unload_if(const std::function<bool(const module::Image&)>& is_chosen,
                       const source::HostStack& caller) {
  std::erase_if(functions_, [&](const auto& entry) { return is_chosen(*entry.first.first); });
  for (const auto& [image, loaded] : std::exchange(modules_, {})) {
    if (!is_chosen(*image)) {
      modules_.emplace(image, loaded);
      continue;
    }
    if (!loaded) continue;
    free_variables(**loaded, caller);
    // Host code asks for its managed variables only once, so they cannot wait for their next use.
    if (!image->managed_variables.empty()) modules_.emplace(image, read_module(*image, caller));
  }
}

void Loader::free_variables(const module::Module& loaded, const source::HostStack& caller) {
  run::Simulator& simulator = context_.system().simulator();
  for (const auto& [name, address] : loaded.addresses()) {
    if (simulator.find_allocation(address)) simulator.free(address, caller);
  }
}

StatusOr<module::Module*> Loader::read_module(const module::Image& image, const source::HostStack& caller) {
  System& system = context_.system();
  StatusOr<module::DeviceCode> code = system.images().code_of(image, context_.device(), caller);
  if (!code) return refuse(code.error());
  module::Module* loaded = system.simulator().load_module(std::move(*code));
  if (loaded == nullptr || !bind_managed_variables(image, *loaded)) return refuse(Status::kInvalidPtx);
  return loaded;
}

StatusOr<module::Function> Loader::read_function(const module::Symbol& symbol,
                                                 const source::HostStack& caller) {
  const auto loaded = load(*symbol.image, caller);
  if (!loaded) return refuse(loaded.error());
  const module::Kernel* kernel = context_.system().simulator().find_kernel(**loaded, symbol.name, caller);
  if (kernel == nullptr) return refuse(Status::kInvalidPtx);
  return module::Function(symbol.name, *kernel, context_.device().model());
}

bool Loader::bind_managed_variables(const module::Image& image, const module::Module& loaded) {
  Timeline& timeline = context_.system().timeline();
  for (const module::Image::ManagedVariable& managed : image.managed_variables) {
    const auto variable = run::Simulator::find_variable(loaded, managed.name);
    if (!variable || variable->kind != run::MemoryKind::kManaged) {
      timeline.report({report::Gap::Cause::kInvalidInput,
                       fmt::format("the program registers `{}` as a managed variable, but its PTX does not",
                                   source::variable_name(managed.name))});
      return false;
    }
    *managed.host_pointer = reinterpret_cast<void*>(variable->address);
    timeline.note_host_visible_memory();
  }
  return true;
}

}  // namespace warpsan::cuda
