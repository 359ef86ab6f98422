// The entry points that <warpsan/pool.h> looks up.
#include "api/common/entry_points.h"
#include "api/pools/declare.h"

using warpsan::api::address_of;
using warpsan::api::declare;
using warpsan::run::Declaration;
using warpsan::run::Pools;

WARPSAN_EXPORT void warpsan_declare_pool(const void* base, size_t bytes) {
  declare("warpsan::declare_pool",
          [&](Pools& pools, const Declaration& here) { pools.add_pool(here, address_of(base), bytes); });
}

WARPSAN_EXPORT void warpsan_reset_pool(const void* base, size_t bytes) {
  declare("warpsan::reset_pool", [&](Pools& pools, const Declaration& here) {
    pools.reset_pool(here, pools.handle_of(address_of(base), bytes));
  });
}

WARPSAN_EXPORT void warpsan_retire_pool(const void* base, size_t bytes) {
  declare("warpsan::retire_pool", [&](Pools& pools, const Declaration&) {
    pools.remove_pool(pools.handle_of(address_of(base), bytes));
  });
}

WARPSAN_EXPORT void warpsan_declare_piece(const void* start, size_t bytes, const char* name) {
  declare("warpsan::declare_piece", [&](Pools& pools, const Declaration& here) {
    pools.add_piece(here, address_of(start), bytes, name == nullptr ? "" : name);
  });
}

WARPSAN_EXPORT void warpsan_resize_piece(const void* start, size_t bytes) {
  declare("warpsan::resize_piece",
          [&](Pools& pools, const Declaration& here) { pools.resize_piece(here, address_of(start), bytes); });
}

WARPSAN_EXPORT void warpsan_retire_piece(const void* start) {
  declare("warpsan::retire_piece",
          [&](Pools& pools, const Declaration& here) { pools.free_piece(here, address_of(start)); });
}
