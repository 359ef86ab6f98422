#include "api/common/driver_lookup.h"

#include <array>
#include <atomic>
#include <span>

#include "api/common/entry_points.h"

namespace warpsan::api {
namespace {

// The calls of which warpsan has forms with different parameters. Of any other, the newest is given.
struct Revision {
  std::string_view name;
  int before;  // the CUDA version that replaced it
  std::string_view symbol;
};

constexpr auto kRevisions = std::to_array<Revision>({
    {"cuCtxCreate", 11040, "cuCtxCreate_v2"},
    {"cuCtxCreate", 12050, "cuCtxCreate_v3"},
    {"cuCtxGetDevice", 13000, "cuCtxGetDevice"},
    {"cuCtxSynchronize", 13000, "cuCtxSynchronize"},
    {"cuGetProcAddress", 12000, "cuGetProcAddress"},
});

std::atomic<bool> is_launching_planned = false;

}  // namespace

void* find_driver_call(const std::string& name, int version, bool is_per_thread) {
  if (name == "cuLaunchKernel") is_launching_planned = true;
  for (const Revision& revision : kRevisions) {
    if (revision.name == name && version < revision.before) return find_entry_point(revision.symbol);
  }
  for (const char* revision : {"_v4", "_v3", "_v2", ""}) {
    constexpr std::array kStreams{"_ptsz", "_ptds", ""};
    for (const char* streams : std::span(kStreams).last(is_per_thread ? kStreams.size() : 1)) {
      void* function = find_entry_point(name + revision + streams);
      if (function != nullptr) return function;
    }
  }
  return nullptr;
}

bool has_looked_up_launching() { return is_launching_planned; }

}  // namespace warpsan::api
