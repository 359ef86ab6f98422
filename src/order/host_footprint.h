#pragma once

#include "order/stream_clock.h"

namespace warpsan::order {

// Bytes of pinned or managed memory that an operation may have touched.
struct HostFootprint {
  StreamPosition end;  // of the operation
  u64 address = 0;
  u64 size = 0;
  bool writes = false;
};

}  // namespace warpsan::order
