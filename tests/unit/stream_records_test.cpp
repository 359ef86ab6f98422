// Stream clocks and the records of operations, beside plain vectors and a loop over all operations.
#include "order/stream_records.h"

#include <gmock/gmock.h>

#include <random>

namespace warpsan::order {
namespace {

using Counts = std::vector<u64>;

// A clock in both forms.
struct Twice {
  StreamClock clock;
  Counts counts;

  void join(const Twice& other, StreamPosition owner) {
    clock.join(other.clock, owner);
    for (u32 id = 0; id < counts.size(); ++id) counts[id] = std::max(counts[id], other.counts[id]);
  }

  void meet(const Twice& other) {
    clock.meet(other.clock);
    for (u32 id = 0; id < counts.size(); ++id) counts[id] = std::min(counts[id], other.counts[id]);
  }

  void check() const {
    Counts read;
    for (u32 id = 0; id < counts.size(); ++id) read.push_back(clock.at(id));
    ASSERT_EQ(read, counts);
  }
};

// Random operations that wait for each other's streams, with the host settling some now and then.
class Trial {
 public:
  Trial(u32 seed, u32 streams) : random_(seed), host_{{}, Counts(streams)}, tails_(streams, host_) {}

  void step() {
    if (random_() % 40 == 0) settle();
    if (random_() % 50 == 0) records_.forget_unused();
    const u32 id = any_stream();
    Twice& tail = tails_[id];
    const StreamPosition end{id, tail.counts[id] + 1};
    tail.join(host_, end);
    for (u32 waits = random_() % 3; waits > 0; --waits) tail.join(tails_[any_stream()], end);
    tail.check();
    begin({.stream = id, .index = end.count - 1, .past = tail.clock}, tail.counts);
    tail.clock.raise(id, ++tail.counts[id], end);
  }

 private:
  static constexpr u64 kFirstLesson = 1 << 20;  // an agent that is no stream's

  struct Begun {
    StreamPosition end;
    Time start = 0;
    bool has_learnt = false;  // of an agent that no other does
  };

  u32 any_stream() { return random_() % tails_.size(); }

  void settle() {
    Twice seen = tails_[any_stream()];
    if (random_() % 2 == 0) seen.meet(tails_[any_stream()]);
    seen.check();
    host_.join(seen, {});
    records_.settle(host_.clock);
  }

  void begin(const Operation& operation, const Counts& past) {
    const Time start = begun_.size() + 1;
    const auto record =
        std::make_shared<OperationRecord>(OperationRecord{.operation = operation, .start = start});
    records_.add(record);

    Time watermark = start;
    Time first_start = start;
    for (const Begun& earlier : begun_) {
      if (earlier.end.count <= host_.counts[earlier.end.stream]) continue;
      const bool precedes = earlier.end.count <= past[earlier.end.stream];
      first_start = std::min(first_start, earlier.start);
      if (!precedes) watermark = std::min(watermark, earlier.start);
      ASSERT_EQ(record->known.at(earlier.end.stream) >= earlier.end.count, precedes);
      ASSERT_EQ(record->known.at(kFirstLesson + earlier.start) != 0, precedes && earlier.has_learnt);
    }
    ASSERT_EQ(record->watermark, watermark);
    ASSERT_EQ(records_.first_start(), first_start);

    begun_.push_back({operation.end(), start, random_() % 5 == 0});
    if (begun_.back().has_learnt) record->learnt.raise(kFirstLesson + start, 1);
  }

  std::mt19937 random_;
  Twice host_;
  std::vector<Twice> tails_;
  StreamRecords records_;
  std::vector<Begun> begun_;
};

TEST(StreamRecords, AgreeWithALoopOverAllOperations) {
  for (const u32 streams : {1, 2, 5, 17, 100}) {
    for (u32 seed = 0; seed < 10; ++seed) {
      Trial trial(seed, streams);
      for (u32 step = 0; step < 400; ++step)
        ASSERT_NO_FATAL_FAILURE(trial.step()) << streams << " streams, seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace warpsan::order
