#include "module/registry.h"

#include <utility>

namespace warpsan::module {
namespace {

const Symbol* find_first(const std::multimap<const void*, Symbol>& symbols, const void* host_address) {
  const auto [first, last] = symbols.equal_range(host_address);
  return first == last ? nullptr : &first->second;
}

}  // namespace

void Registry::remove_image(Image& image) {
  const auto is_in_image = [&](const auto& entry) { return entry.second.image == &image; };
  std::erase_if(kernels_, is_in_image);
  std::erase_if(variables_, is_in_image);
  image = {};
}

void Registry::add_kernel(const void* host_address, Symbol symbol) {
  kernels_.emplace(host_address, std::move(symbol));
}

void Registry::add_variable(const void* host_address, Symbol symbol) {
  variables_.emplace(host_address, std::move(symbol));
}

const Symbol* Registry::find_kernel(const void* host_address) const {
  return find_first(kernels_, host_address);
}

const Symbol* Registry::find_variable(const void* host_address) const {
  return find_first(variables_, host_address);
}

}  // namespace warpsan::module
