// With -DWARPSAN_WAIT_LIMIT_MS=N, a wait that lasts N milliseconds says who waited for what, and traps.
// Without it, the watchdog compiles to nothing.
#pragma once

#include <cstdio>

#include "deadline.cuh"

namespace warpsan::detail {

// What a thread waits for. Its *distance* is how many events must still happen, and is 0 when the wait is
// over.
struct Awaited {
  const void* object;
  const char* name;
  const char* events;
  unsigned first_pause_ns;  // between polls at a distance of 1
  // And for each further event: well below what one takes, so no turn is slept through.
  unsigned step_pause_ns;
};

#ifdef WARPSAN_WAIT_LIMIT_MS

static_assert(WARPSAN_WAIT_LIMIT_MS + 0 > 0, "WARPSAN_WAIT_LIMIT_MS is a number of milliseconds above 0");

class Watchdog {
 public:
  __device__ void check(CallSite site, const Awaited& awaited, unsigned distance) const {
    if (limit_.has_passed()) report(site, awaited, distance);
  }

 private:
  // One thread speaks for the grid, and only its warp traps: another's trap could cut the message off.
  __device__ __noinline__ static void report(CallSite site, Awaited awaited, unsigned distance) {
    static unsigned is_reported;
    const unsigned lanes = __activemask();
    const bool is_first = atomicExch(&is_reported, 1) == 0;
    if (is_first) {
      printf(
          "warpsan: %s:%d: thread (%u,%u,%u) of block (%u,%u,%u) has waited %lld ms for the %s at %p; %s: "
          "%d\n",
          site.file, site.line, threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z,
          static_cast<long long>(WARPSAN_WAIT_LIMIT_MS), awaited.name, awaited.object, awaited.events,
          static_cast<int>(distance));
    }
    if (__any_sync(lanes, is_first)) __trap();
  }

  Deadline limit_{cuda::std::chrono::milliseconds(WARPSAN_WAIT_LIMIT_MS)};
};

#else

struct Watchdog {
  __device__ void check(CallSite, const Awaited&, unsigned) const {}
};

#endif

}  // namespace warpsan::detail
