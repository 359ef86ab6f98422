#include "cuda/foreign_libraries.h"

#include <link.h>

#include <set>
#include <string_view>

namespace warpsan::cuda {
namespace {

struct Search {
  // warpsan's libraries of these names are loaded before any other.
  std::set<std::string_view> ours{"libcuda.so.1", "libcudart.so.12", "libcudart.so.13"};
  std::vector<std::string> foreign;
};

int visit(dl_phdr_info* library, std::size_t /*size*/, void* state) {
  auto& search = *static_cast<Search*>(state);
  const std::string_view path = library->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_cuda = name.starts_with("libcuda.so") || name.starts_with("libcudart.so");
  if (is_cuda && search.ours.erase(name) == 0) search.foreign.emplace_back(path);
  return 0;
}

}  // namespace

std::vector<std::string> loaded_foreign_libraries() {
  Search search;
  dl_iterate_phdr(visit, &search);
  return search.foreign;
}

}  // namespace warpsan::cuda
