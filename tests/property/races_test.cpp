// The race checker must agree with the reference: each of its findings is a race of that severity, and each
// byte that has a harmful race is named by one of its errors.
//
// WARPSAN_TRIALS sets the number of trials in each test, and WARPSAN_FIRST_TRIAL the seed of the first.
#include <gtest/gtest.h>

#include <cstdlib>

#include "trial.h"

namespace warpsan::testing {
namespace {

u64 number_from(const char* variable, u64 otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

// For trials beyond the usual count that reach something rare.
void expect_agreement_on(const TrialKind& kind, std::initializer_list<u64> seeds) {
  for (const u64 seed : seeds)
    EXPECT_EQ(run_trial(kind, seed).disagreements, std::vector<std::string>()) << "trial " << seed;
}

void expect_agreement(const TrialKind& kind) {
  const u64 first = number_from("WARPSAN_FIRST_TRIAL", 0);
  const u64 count = number_from("WARPSAN_TRIALS", kind.workers > 0 ? 210 : 600);
  u64 severe = 0;
  u64 racy = 0;
  u64 synchronised = 0;
  u64 parallel = 0;
  for (u64 seed = first; seed < first + count; ++seed) {
    const TrialResult result = run_trial(kind, seed);
    EXPECT_TRUE(result.disagreements.empty())
        << "trial " << seed << ": " << ::testing::PrintToString(result.disagreements) << "\n"
        << (count == 1 ? result.program : "");
    severe += result.has_error_for_note ? 1 : 0;
    parallel += result.parallel_launches;
    racy += result.has_errors ? 1 : 0;
    synchronised += result.has_ordered_conflicts ? 1 : 0;
  }
  // Where the checker has forgotten which value was there before, a same-value race is an error to it.
  // It also compares whole values, where the reference compares bytes.
  if (!kind.repeats_values || !kind.mixes_widths) {
    EXPECT_LE(severe, count / 25);
  }
  // The generator has to give both checkers something to judge.
  EXPECT_GE(racy, count / 5);
  EXPECT_GE(synchronised, count / 5);
  EXPECT_GE(parallel, kind.workers * count / 8);
}

void expect_same_for_any_workers(TrialKind kind) {
  const u64 first = number_from("WARPSAN_FIRST_TRIAL", 0);
  for (u64 seed = first; seed < first + number_from("WARPSAN_TRIALS", 100); ++seed) {
    kind.workers = 1;
    const TrialResult alone = run_trial(kind, seed);
    kind.workers = 4;
    const TrialResult together = run_trial(kind, seed);
    EXPECT_EQ(together.outcome, alone.outcome) << "trial " << seed;
    EXPECT_EQ(together.parallel_launches, alone.parallel_launches) << "trial " << seed;
  }
}

constexpr TrialKind kAllAtOnce{.repeats_values = true, .mixes_widths = true, .has_streams = true};
constexpr TrialKind kAllAtOnceInParallel{
    .repeats_values = true, .mixes_widths = true, .has_streams = true, .workers = 1};

TEST(Races, OneLaunch) { expect_agreement({}); }
TEST(Races, WithoutIdioms) { expect_agreement({.strict = true}); }
TEST(Races, MixedWidths) { expect_agreement({.mixes_widths = true}); }
TEST(Races, RepeatedValues) { expect_agreement({.repeats_values = true}); }
TEST(Races, Streams) { expect_agreement({.has_streams = true}); }
TEST(Races, Lockstep) { expect_agreement({.model = Model::kLockstep}); }
TEST(Races, AllAtOnce) { expect_agreement(kAllAtOnce); }

TEST(Parallel, OneLaunch) { expect_agreement({.workers = 1}); }
TEST(Parallel, Lockstep) { expect_agreement({.model = Model::kLockstep, .workers = 1}); }
TEST(Parallel, Streams) { expect_agreement({.has_streams = true, .workers = 1}); }
TEST(Parallel, AllAtOnce) { expect_agreement(kAllAtOnceInParallel); }
TEST(Parallel, SameForAnyWorkers) {
  expect_same_for_any_workers({.mixes_widths = true, .has_streams = true});
}

TEST(RareRaces, LoadMeetsStoreThatAnotherStreamReplaced) {
  expect_agreement_on(kAllAtOnce, {1427, 2416, 2820});
  expect_agreement_on(kAllAtOnceInParallel, {1172, 2998, 3907});
}
TEST(RareRaces, MemsetMeetsAtomicsBehindStore) { expect_agreement_on(kAllAtOnceInParallel, {2988}); }
TEST(RareRaces, LoadBeforeVolatileStoreIsRepeated) { expect_agreement_on(kAllAtOnceInParallel, {899}); }
TEST(RareRaces, LanesExitBetweenFenceAndBarrier) { expect_agreement_on(kAllAtOnceInParallel, {3229}); }

}  // namespace
}  // namespace warpsan::testing
