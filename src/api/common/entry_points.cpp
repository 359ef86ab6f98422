// Every entry point of the real runtime and driver exists here, so that any program loads. Those that no
// other file defines say so when they are called, and make the run incomplete.
#include "api/common/entry_points.h"

#include <algorithm>
#include <array>

#define WARPSAN_CALL(name) \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int name() { return warpsan_refuse_call(#name); }
#include "all_calls.inc"
#undef WARPSAN_CALL

namespace warpsan::api {
namespace {

struct EntryPoint {
  std::string_view name;
  int (*function)();
};

#define WARPSAN_CALL(name) {#name, name},
constexpr auto kEntryPoints = std::to_array<EntryPoint>({
#include "all_calls.inc"
});

}  // namespace

void* find_entry_point(std::string_view name) {
  const auto* found = std::ranges::find(kEntryPoints, name, &EntryPoint::name);
  return found == kEntryPoints.end() ? nullptr : reinterpret_cast<void*>(found->function);
}

}  // namespace warpsan::api
