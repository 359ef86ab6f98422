// How work is shared among host threads, and cores among processes.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "support/core_share.h"
#include "support/thread_pool.h"

namespace warpsan {
namespace {

TEST(ThreadPool, DoesEachItemOnce) {
  ThreadPool thread_pool(5);
  for (const u32 count : {0, 1, 3, 1000}) {
    std::vector<std::atomic<u32>> visits(count);
    thread_pool.for_each(count, [&](u32 /*worker*/, u64 item) { return ++visits[item] > 0; });
    EXPECT_TRUE(std::ranges::all_of(visits, [](u32 each) { return each == 1; })) << count;
  }
}

TEST(ThreadPool, LeavesOutTheWorkersThatSleep) {
  ThreadPool thread_pool(4);
  for (const u32 workers : {4, 2, 1, 3}) {
    thread_pool.set_workers(workers);
    std::atomic<u32> done = 0;
    thread_pool.for_each(5000, [&](u32 worker, u64 /*item*/) { return worker < workers && ++done > 0; });
    EXPECT_EQ(done, 5000U) << workers;
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndGoesOnWorking) {
  ThreadPool thread_pool(3);
  const ThreadPool::Work failing = [](u32 /*worker*/, u64 item) {
    return item != 70 ? true : throw std::range_error("70");
  };
  EXPECT_THROW(thread_pool.for_each(100, failing), std::range_error);
  std::atomic<u32> done = 0;
  thread_pool.for_each(100, [&](u32 /*worker*/, u64 /*item*/) { return ++done > 0; });
  EXPECT_EQ(done, 100U);
}

class SharedCores : public testing::Test {
 protected:
  ~SharedCores() override { shm_unlink(table.c_str()); }

  // Later than any earlier one, but within a claim's life.
  CoreShare::Clock::time_point next_moment() { return now += CoreShare::kClaimLasts / 20; }

  const std::string table = "/warpsan-test-" + std::to_string(getpid());
  CoreShare::Clock::time_point now = CoreShare::Clock::time_point() + std::chrono::hours(1);
};

TEST_F(SharedCores, AddUpToTheMachine) {
  std::array shares{CoreShare(table), CoreShare(table), CoreShare(table)};
  const auto claim_all = [&](u32 cores) {
    std::vector<u32> parts(shares.size());
    std::ranges::transform(shares, parts.begin(),
                           [&](CoreShare& share) { return share.claim(cores, next_moment()); });
    return parts;
  };
  EXPECT_THAT(claim_all(16), testing::ElementsAre(16, 8, 5));
  EXPECT_THAT(claim_all(16), testing::ElementsAre(6, 5, 5));
  EXPECT_THAT(claim_all(2), testing::ElementsAre(1, 1, 1));
}

TEST_F(SharedCores, ComeBackFromAProcessThatEndsOrRests) {
  CoreShare ours(table);
  CoreShare resting(table);
  resting.claim(12, next_moment());
  {
    CoreShare ending(table);
    ending.claim(12, next_moment());
    EXPECT_EQ(ours.claim(12, next_moment()), 4U);
  }
  EXPECT_EQ(ours.claim(12, next_moment()), 6U);
  EXPECT_EQ(ours.claim(12, now + CoreShare::kClaimLasts), 12U);
}

}  // namespace
}  // namespace warpsan
