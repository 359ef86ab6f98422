#include "engine/foreign_libraries.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace warpsan::engine {
namespace {

constexpr auto kPrefixes = std::to_array<std::string_view>(
    {"libcuda.so", "libcudart.so.11", "libcudart.so.12", "libcublas.so", "libcublasLt.so", "libcudnn.so",
     "libcufft.so", "libcurand.so", "libcusolver.so", "libcusparse.so", "libcutensor.so", "libnccl.so",
     "libnppc.so", "libnvjpeg.so"});

int collect_if_foreign(dl_phdr_info* library, std::size_t, void* names) {
  const std::string_view path = library->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (std::any_of(kPrefixes.begin(), kPrefixes.end(),
                  [&](auto prefix) { return name.starts_with(prefix); })) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  }
  return 0;
}

}  // namespace

std::vector<std::string> loaded_foreign_libraries() {
  std::vector<std::string> names;
  dl_iterate_phdr(collect_if_foreign, &names);
  return names;
}

}  // namespace warpsan::engine
