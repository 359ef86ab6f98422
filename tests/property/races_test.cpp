// The race checker must agree with the reference exactly: the same pairs of lines have errors, and the same
// have notes. It must find the same with its filters off.
//
// WARPSAN_TRIALS sets the number of trials in each test, and WARPSAN_FIRST_TRIAL the seed of the first.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>

#include "trial.h"

namespace warpsan::testing {
namespace {

u64 number_from(const char* variable, u64 otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

std::vector<u64> seeds(u64 usual_count) {
  std::vector<u64> all(number_from("WARPSAN_TRIALS", usual_count));
  std::iota(all.begin(), all.end(), number_from("WARPSAN_FIRST_TRIAL", 0));
  return all;
}

std::string listing_of(const TrialResult& trial) { return seeds(2).size() == 1 ? trial.listing() : ""; }

// What the first has and the second lacks.
std::string excess_of(Verdicts verdicts, const Verdicts& other) {
  std::erase_if(verdicts.errors, [&](LinePair lines) { return other.errors.contains(lines); });
  std::erase_if(verdicts.notes, [&](LinePair lines) { return other.notes.contains(lines); });
  return verdicts.text();
}

void expect_same(const Verdicts& found, const Verdicts& expected, const char* source, u64 seed,
                 const TrialResult& trial) {
  EXPECT_TRUE(found == expected) << "trial " << seed << ": only the checker has "
                                 << excess_of(found, expected) << "; only " << source << " has "
                                 << excess_of(expected, found) << "\n"
                                 << listing_of(trial);
}

TrialResult expect_agreement_on(const TrialKind& kind, u64 seed) {
  TrialResult trial = run_trial(kind, seed);
  expect_same(trial.found, trial.expected, "the reference", seed, trial);
  // A parallel attempt is a filter too, but has a schedule of its own.
  if (kind.workers > 0) return trial;
  TrialKind unfiltered = kind;
  unfiltered.has_filters = unfiltered.has_reference = false;
  expect_same(trial.found, run_trial(unfiltered, seed).found, "the judge alone", seed, trial);
  return trial;
}

void expect_agreement(const TrialKind& kind) {
  const std::vector<u64> all = seeds(300);
  u64 racy = 0;
  u64 synchronised = 0;
  u64 parallel = 0;
  for (const u64 seed : all) {
    const TrialResult trial = expect_agreement_on(kind, seed);
    parallel += trial.parallel_launches;
    racy += trial.found.errors.empty() ? 0 : 1;
    synchronised += trial.has_ordered_conflicts ? 1 : 0;
  }
  // The generator has to give both checkers something to judge.
  EXPECT_GE(racy, all.size() / 5);
  EXPECT_GE(synchronised, all.size() / 5);
  EXPECT_GE(parallel, kind.workers * all.size() / 16);
}

constexpr TrialKind kAllAtOnce{.repeats_values = true,
                               .mixes_widths = true,
                               .has_streams = true,
                               .is_async = true,
                               .has_clusters = true};

TrialKind in_parallel(TrialKind kind, u32 workers = 1) {
  kind.workers = workers;
  return kind;
}

TEST(Races, OneLaunch) { expect_agreement({}); }
TEST(Races, WithoutIdioms) { expect_agreement({.strict = true}); }
TEST(Races, MixedWidths) { expect_agreement({.mixes_widths = true}); }
TEST(Races, RepeatedValues) { expect_agreement({.repeats_values = true}); }
TEST(Races, Streams) { expect_agreement({.has_streams = true}); }
TEST(Races, StreamsWithRepeatedValues) { expect_agreement({.repeats_values = true, .has_streams = true}); }
// In this trial, a fence of one lane reaches another only by way of a third.
TEST(Races, LockstepFenceIsPassedOn) {
  expect_agreement_on({.model = Model::kLockstep, .repeats_values = true}, 3069);
}
TEST(Races, Lockstep) { expect_agreement({.model = Model::kLockstep, .repeats_values = true}); }
TEST(Races, AsynchronousCopies) { expect_agreement({.repeats_values = true, .is_async = true}); }
TEST(Races, Clusters) { expect_agreement({.has_clusters = true}); }
TEST(Races, AllAtOnce) { expect_agreement(kAllAtOnce); }

TEST(Parallel, OneLaunch) { expect_agreement(in_parallel({})); }
TEST(Parallel, Lockstep) { expect_agreement(in_parallel({.model = Model::kLockstep})); }
TEST(Parallel, Streams) { expect_agreement(in_parallel({.repeats_values = true, .has_streams = true})); }
TEST(Parallel, AsynchronousCopies) { expect_agreement(in_parallel({.is_async = true})); }
TEST(Parallel, Clusters) { expect_agreement(in_parallel({.has_clusters = true})); }
TEST(Parallel, AllAtOnce) { expect_agreement(in_parallel(kAllAtOnce)); }

TEST(Workers, ChangeNothing) {
  const TrialKind kind{.mixes_widths = true, .has_streams = true, .has_reference = false};
  for (const u64 seed : seeds(100)) {
    const TrialResult alone = run_trial(in_parallel(kind), seed);
    const TrialResult together = run_trial(in_parallel(kind, 4), seed);
    expect_same(together.found, alone.found, "one worker", seed, together);
    EXPECT_EQ(together.outcome, alone.outcome) << "trial " << seed;
    EXPECT_EQ(together.parallel_launches, alone.parallel_launches) << "trial " << seed;
  }
}

// Compaction may leave out some of a word's races, and make a note an error.
TEST(Compaction, NeitherHidesNorInventsRaces) {
  for (const u64 seed : seeds(600)) {
    TrialKind kind = in_parallel(kAllAtOnce, seed % 2);
    kind.mixes_widths = seed % 4 < 2;
    kind.compacts = true;
    const TrialResult trial = run_trial(kind, seed);
    const auto is_real = [&](LinePair lines) {
      return trial.expected.errors.contains(lines) || trial.expected.notes.contains(lines);
    };
    EXPECT_TRUE(std::ranges::all_of(trial.found.errors, is_real) &&
                std::ranges::all_of(trial.found.notes, is_real))
        << "trial " << seed << ": " << excess_of(trial.found, trial.expected) << "\n"
        << listing_of(trial);
    for (const std::set<LinePair>& on_one_word : trial.harmful_words) {
      EXPECT_TRUE(std::ranges::any_of(on_one_word,
                                      [&](LinePair lines) { return trial.found.errors.contains(lines); }))
          << "trial " << seed << ": no error among " << fmt::format("{}\n", on_one_word) << "the checker has "
          << trial.found.text() << "\nthe reference has " << trial.expected.text() << "\n"
          << listing_of(trial);
    }
  }
}

}  // namespace
}  // namespace warpsan::testing
