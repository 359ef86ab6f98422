#include "cuda/images.h"

#include <algorithm>
#include <utility>

#include "cuda/device.h"
#include "module/module.h"

namespace warpsan::cuda {

using module::Image;

StatusOr<const Image*> Images::open_module(Context& owner, const void* bytes, std::string origin,
                                           std::string options, const source::HostStack& caller) {
  if (bytes == nullptr) return refuse(Status::kInvalidValue);
  Image& image = registry_.add_image(bytes);
  image.origin = std::move(origin);
  image.options = std::move(options);
  return finish_opening(opened_[&image] = {&image, &owner}, owner.device(), &owner, caller);
}

StatusOr<const Image*> Images::open_library(Device& device, Context* context, const void* bytes,
                                            std::string origin, const source::HostStack& caller) {
  if (bytes == nullptr) return refuse(Status::kInvalidValue);
  Image& image = registry_.add_image(bytes);
  image.origin = std::move(origin);
  Opened& opened = opened_[&image] = {.image = &image, .bytes = module::copy_of_image(bytes)};
  if (opened.bytes) image.wrapper = opened.bytes->c_str();
  return finish_opening(opened, device, context, caller);
}

StatusOr<const Image*> Images::finish_opening(Opened& opened, Device& device, Context* context,
                                              const source::HostStack& caller) {
  StatusOr<std::vector<std::string>> names = read_kernel_names(*opened.image, device, context, caller);
  if (!names) {
    std::ignore = close(opened.image);
    return refuse(names.error());
  }
  opened.kernel_names = std::move(*names);
  return opened.image;
}

StatusOr<std::vector<std::string>> Images::read_kernel_names(const Image& image, Device& device,
                                                             Context* context,
                                                             const source::HostStack& caller) {
  if (context != nullptr)
    return context->loader().load(image, caller).map([](module::Module* loaded) {
      return loaded->kernel_names();
    });
  StatusOr<module::DeviceCode> code = code_of(image, device, caller);
  if (!code) return refuse(code.error());
  const auto parsed = module::Module::read(std::move(*code));
  if (parsed) return parsed->kernel_names();
  timeline_.report(parsed.error());
  return refuse(Status::kInvalidPtx);
}

Status Images::close(const Image* image) {
  const auto entry = opened_.extract(image);
  if (!entry) return Status::kInvalidHandle;
  registry_.remove_image(*entry.mapped().image);
  return Status::kSuccess;
}

void Images::close_those_of(const Context& owner) {
  std::vector<const Image*> owned;
  for (const auto& [image, opened] : opened_) {
    if (opened.owner == &owner) owned.push_back(image);
  }
  for (const Image* image : owned) std::ignore = close(image);
}

Context* Images::owner_of(const Image* image) const {
  const auto entry = opened_.find(image);
  return entry == opened_.end() ? nullptr : entry->second.owner;
}

StatusOr<const void*> Images::kernel_named(const Image* image, const std::string& name) {
  if (!is_open(image)) return refuse(Status::kInvalidHandle);
  const std::vector<std::string>& names = kernel_names(image);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return refuse(Status::kNotFound);
  const void* handle = &*found;
  if (registry_.find_kernel(handle) == nullptr) registry_.add_kernel(handle, {image, name});
  return handle;
}

StatusOr<module::DeviceCode> Images::code_of(const Image& image, const Device& device,
                                             const source::HostStack& caller) {
  Result<module::DeviceCode> code =
      module::extract_ptx(image.wrapper, image.origin, device.model().architecture);
  if (code) {
    for (module::PtxUnit& unit : code->units) unit.options += image.options;
    return std::move(*code);
  }
  timeline_.report({report::cause_of(code.error().kind), code.error().message,
                    source::host_site(caller, "first needed here")});
  return refuse(Status::kNoKernelImage);
}

}  // namespace warpsan::cuda
