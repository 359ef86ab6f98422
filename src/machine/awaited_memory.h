// The memory outside its blocks on which a launch waits. It tells who else could end the wait.
#pragma once

#include <vector>

namespace warpsan::machine {

struct AwaitedMemory {
  bool is_global = false;            // of any kind
  std::vector<const void*> on_host;  // some addresses in each pinned or managed object

  bool is_empty() const { return !is_global; }
  void add(const AwaitedMemory& other) {
    is_global |= other.is_global;
    on_host.insert(on_host.end(), other.on_host.begin(), other.on_host.end());
  }
};

}  // namespace warpsan::machine
