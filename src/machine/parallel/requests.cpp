#include "machine/parallel/requests.h"

#include <cstring>

namespace warpsan::machine {
namespace {

// With fewer requests than this, calling the other workers takes longer than serving them.
constexpr size_t kFewestToShare = 400;

template <typename Value>
void serve_as(Request& request, u32 block) {
  const Destination& destination = *request.destination;
  Value& value = *reinterpret_cast<Value*>(request.at);
  request.value = std::exchange(value, destination.update(value, request.operand, request.value));
  for (u32 word = 0; destination.writers != nullptr && word < sizeof(Value) / 4; ++word) {
    u32& writer = destination.writers[(request.at - destination.data) / 4 + word];
    writer = std::max(writer, block);
  }
}

void serve(Request& request, u32 block) {
  request.destination->bytes == 4 ? serve_as<u32>(request, block) : serve_as<u64>(request, block);
}

// All that serving touches was last written by other workers. So a request is fetched when it joins, its word
// when it is halfway along, and it is served when it leaves.
class PrefetchPipeline {
 public:
  void add(Request& request, u32 block) {
    __builtin_prefetch(&request, 1);
    advance({&request, block});
  }
  void finish() {
    for (u32 i = 0; i < kLength; ++i) advance({});
  }

 private:
  static constexpr u32 kLength = 32;

  struct Item {
    Request* request = nullptr;
    u32 block = 0;
  };

  void advance(Item joining) {
    const Item leaving = std::exchange(items_[++position_ % kLength], joining);
    if (const Request* halfway = items_[(position_ + kLength / 2) % kLength].request)
      __builtin_prefetch(halfway->at, 1);
    if (leaving.request != nullptr) serve(*leaving.request, leaving.block);
  }

  std::array<Item, kLength> items_;
  u32 position_ = 0;
};

void serve_queue(std::span<const Requests> senders, u8 queue) {
  for (const Requests& sender : senders) __builtin_prefetch(sender.queues);
  PrefetchPipeline pipeline;
  for (const Requests& sender : senders) {
    const u8* const end = sender.queues + sender.all.size();
    for (const u8* next = sender.queues;
         (next = static_cast<const u8*>(std::memchr(next, queue, end - next))) != nullptr; ++next)
      pipeline.add(sender.all[next - sender.queues], sender.block);
  }
  pipeline.finish();
}

}  // namespace

void serve_requests(std::span<const Requests> senders, ThreadPool& thread_pool) {
  size_t count = 0;
  for (const Requests& sender : senders) count += sender.all.size();
  if (count >= kFewestToShare && thread_pool.workers() > 1) {
    return thread_pool.for_each(kQueues, [&](u32 /*worker*/, u64 queue) {
      serve_queue(senders, queue);
      return true;
    });
  }
  PrefetchPipeline pipeline;
  for (const Requests& sender : senders) {
    for (Request& request : sender.all) pipeline.add(request, sender.block);
  }
  pipeline.finish();
}

}  // namespace warpsan::machine
