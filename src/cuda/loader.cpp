#include "cuda/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "module/fatbin.h"
#include "module/module.h"
#include "source/host_stack.h"
#include "source/names.h"

namespace warpsan::cuda {

StatusOr<module::Module*> Loader::load(const module::Image& image, const source::HostStack& caller) {
  auto entry = modules_.find(&image);
  if (entry == modules_.end()) entry = modules_.emplace(&image, read_module(image, caller)).first;
  return entry->second;
}

StatusOr<module::Function*> Loader::find_function(const void* host_address, const source::HostStack& caller) {
  const module::Symbol* symbol = registry_.find_kernel(host_address);
  if (symbol == nullptr) return refuse(Status::kInvalidDeviceFunction);
  const std::pair key(symbol->image, host_address);
  auto entry = functions_.find(key);
  if (entry == functions_.end()) entry = functions_.emplace(key, read_function(*symbol, caller)).first;
  if (!entry->second) return refuse(entry->second.error());
  return &*entry->second;
}

StatusOr<run::Allocation> Loader::find_variable(const void* host_address, const source::HostStack& caller) {
  if (const module::Symbol* symbol = registry_.find_variable(host_address)) {
    const auto module = load(*symbol->image, caller);
    if (!module) return refuse(module.error());
    if (const auto variable = run::Simulator::find_variable(**module, symbol->name)) return *variable;
    return refuse(Status::kInvalidSymbol);
  }
  // Host code names a managed variable by its own address.
  const auto address = reinterpret_cast<u64>(host_address);
  const auto managed = simulator_.find_allocation(address);
  if (managed && managed->is_variable && managed->kind == run::MemoryKind::kManaged &&
      managed->address == address) {
    return *managed;
  }
  return refuse(Status::kInvalidSymbol);
}

StatusOr<const module::Image*> Loader::open(const void* bytes, std::string origin,
                                            const source::HostStack& caller) {
  module::Image& image = registry_.add_image(bytes);
  image.origin = std::move(origin);
  return load(image, caller).map([&](module::Module*) {
    opened_[&image];
    return static_cast<const module::Image*>(&image);
  });
}

Status Loader::close(const module::Image* image) {
  if (opened_.erase(image) == 0) return Status::kInvalidHandle;
  registry_.remove_symbols_of(*image);
  return Status::kSuccess;
}

std::vector<std::string> Loader::kernel_names(const module::Image* image) const {
  return (*modules_.at(image))->kernel_names();
}

StatusOr<const void*> Loader::kernel_named(const module::Image* image, const std::string& name) {
  if (!opened_.contains(image)) return refuse(Status::kInvalidHandle);
  if (std::ranges::count(kernel_names(image), name) == 0) return refuse(Status::kNotFound);
  const auto [handle, is_new] = opened_.at(image).insert(name);
  if (is_new) registry_.add_kernel(&*handle, {image, name});
  return &*handle;
}

StatusOr<run::Allocation> Loader::variable_named(const module::Image* image, const std::string& name) {
  if (!opened_.contains(image)) return refuse(Status::kInvalidHandle);
  if (const auto variable = run::Simulator::find_variable(**modules_.at(image), name)) return *variable;
  return refuse(Status::kNotFound);
}

void Loader::reset(const source::HostStack& caller) {
  while (!opened_.empty()) std::ignore = close(opened_.begin()->first);
  functions_.clear();
  for (const auto& [image, module] : std::exchange(modules_, {})) {
    // Host code asks for its managed variables only once, so they cannot wait for their next use.
    if (module && !image->managed_variables.empty()) modules_.emplace(image, read_module(*image, caller));
  }
}

StatusOr<module::Module*> Loader::read_module(const module::Image& image, const source::HostStack& caller) {
  auto ptx = module::extract_ptx(image.wrapper, image.origin, simulator_.device().architecture);
  if (!ptx) {
    timeline_.report({report::cause_of(ptx.error().kind), ptx.error().message,
                      source::host_site(caller, "first needed here")});
    return refuse(Status::kNoKernelImage);
  }
  module::Module* module = simulator_.load_module(std::move(*ptx));
  if (module == nullptr || !bind_managed_variables(image, *module)) return refuse(Status::kInvalidPtx);
  return module;
}

StatusOr<module::Function> Loader::read_function(const module::Symbol& symbol,
                                                 const source::HostStack& caller) {
  const auto module = load(*symbol.image, caller);
  if (!module) return refuse(module.error());
  const module::Kernel* kernel = simulator_.find_kernel(**module, symbol.name, caller);
  if (kernel == nullptr) return refuse(Status::kInvalidPtx);
  return module::Function(symbol.name, *kernel, simulator_.device());
}

bool Loader::bind_managed_variables(const module::Image& image, const module::Module& module) {
  for (const module::Image::ManagedVariable& managed : image.managed_variables) {
    const auto variable = run::Simulator::find_variable(module, managed.name);
    if (!variable || variable->kind != run::MemoryKind::kManaged) {
      timeline_.report({report::Gap::Cause::kInvalidInput,
                        fmt::format("the program registers `{}` as a managed variable, but its PTX does not",
                                    source::variable_name(managed.name))});
      return false;
    }
    *managed.host_pointer = reinterpret_cast<void*>(variable->address);
    timeline_.note_host_visible_memory();
  }
  return true;
}

}  // namespace warpsan::cuda
