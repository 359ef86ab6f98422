// Makes the requests of a round take effect. At each address they do so in the order of the senders.
#pragma once

#include "machine/parallel/outbox.h"
#include "support/thread_pool.h"

namespace warpsan::machine {

// One block's.
struct Requests {
  std::span<Request> all;
  const u8* queues = nullptr;
  u32 block = 0;
};

void serve_requests(std::span<const Requests> senders, ThreadPool& thread_pool);

}  // namespace warpsan::machine
