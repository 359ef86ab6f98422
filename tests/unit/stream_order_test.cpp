// The order of streams, beside a plain model that keeps the whole set of operations in each one's past.
#include "order/stream_order.h"

#include <gmock/gmock.h>

#include <bitset>
#include <random>

namespace warpsan::order {
namespace {

constexpr u32 kSteps = 300;

// Random calls in two contexts.
class Calls {
 public:
  explicit Calls(u32 seed) : random_(seed) {
    for (u32 context = 0; context < kContexts; ++context)
      streams_.push_back({order_.open_context(""), StreamKind::kDefault, context});
  }

  void step() {
    const u32 choice = random_() % 20;
    Stream& stream = streams_[random_() % streams_.size()];
    if (choice < 3) return open();
    if (!stream.is_open) return;
    if (choice == 3) return wait(order_.work_of(stream.id), work_of(stream));
    if (choice == 4) return wait_for_context(stream.context);
    if (choice == 5 && stream.kind != StreamKind::kDefault) {
      stream.is_open = false;
      return order_.close(stream.id);
    }
    append(stream);
  }

 private:
  static constexpr u32 kContexts = 2;
  using Set = std::bitset<kSteps>;

  struct Stream {
    u32 id = 0;
    StreamKind kind = StreamKind::kDefault;
    u32 context = 0;  // the index of its default stream
    bool is_open = true;
    Set work;
  };

  struct Issued {
    Completion completion;
    Set work;  // itself and its past
  };

  void open() {
    const StreamKind kind = random_() % 2 == 0 ? StreamKind::kBlocking : StreamKind::kNonBlocking;
    const u32 context = random_() % kContexts;
    streams_.push_back({order_.open("", kind, streams_[context].id), kind, context});
  }

  Set work_of(const Stream& stream) const {
    Set work = stream.work;
    for (const Stream& other : streams_) {
      if (stream.kind == StreamKind::kDefault && other.kind == StreamKind::kBlocking &&
          other.context == stream.context)
        work |= other.work;
    }
    return work;
  }

  void wait(const Completions& work, const Set& expected) {
    order_.host_has_seen(work);
    host_ |= expected;
  }

  void wait_for_context(u32 context) {
    Set expected;
    for (const Stream& stream : streams_) {
      if (stream.context == context) expected |= stream.work;
    }
    wait(order_.work_of_context(streams_[context].id), expected);
  }

  void append(Stream& stream) {
    Set past = work_of(stream) | host_;
    if (stream.kind == StreamKind::kBlocking) past |= streams_[stream.context].work;
    Completions awaited;
    while (!issued_.empty() && random_() % 3 == 0) {
      const Issued& event = issued_[random_() % issued_.size()];
      awaited.push_back(event.completion);
      past |= event.work;
    }

    const StreamOrder::Appended appended = order_.append(stream.id, awaited);
    Set reached = host_;  // through the predecessors, which are all that the queue waits for
    for (size_t i = 0; i < issued_.size(); ++i) {
      const StreamPosition position = issued_[i].completion.position;
      ASSERT_EQ(appended.operation.past.includes(position), past[i]);
      if (std::ranges::count(appended.predecessors, position) > 0) reached |= issued_[i].work;
    }
    ASSERT_EQ(reached, past);
    stream.work = past.set(issued_.size());
    issued_.push_back({order_.last_of(stream.id), stream.work});
  }

  std::mt19937 random_;
  StreamOrder order_;
  std::vector<Stream> streams_;
  std::vector<Issued> issued_;
  Set host_;
};

TEST(StreamOrder, AgreesWithWholeSetsOfOperations) {
  for (u32 seed = 0; seed < 200; ++seed) {
    Calls calls(seed);
    for (u32 step = 0; step < kSteps; ++step)
      ASSERT_NO_FATAL_FAILURE(calls.step()) << "seed " << seed << ", step " << step;
  }
}

}  // namespace
}  // namespace warpsan::order
