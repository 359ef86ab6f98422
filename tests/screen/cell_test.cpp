// The screen's cell beside a list of all accesses, on random histories of one granule.
#include "screen/cell.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace warpsan::screen {
namespace {

struct Event {
  u32 block = 0;
  u32 warp = 0;
  u32 lane = 0;
  u32 phase = 0;
  u32 warp_phase = 0;
  Use use = kRead;
  bool is_block_scoped = false;

  Touch touch(bool is_by_several_lanes) const {
    const u64 stamp = LaneField::encode(lane) | WarpField::encode(warp) | WarpPhaseField::encode(warp_phase) |
                      PhaseField::encode(phase) | BlockField::encode(block) | EpochField::encode(1);
    return {stamp, use, is_block_scoped ? kWrite : use, is_by_several_lanes};
  }
};

bool races(const Event& a, const Event& b) {
  const bool conflicts = a.use != b.use || a.use == kWrite;
  if (a.block != b.block) return conflicts || a.is_block_scoped || b.is_block_scoped;
  if (a.phase != b.phase) return false;
  return conflicts && (a.warp != b.warp || (a.warp_phase == b.warp_phase && a.lane != b.lane));
}

class History {
 public:
  // A barrier that is `stride` phases long lets the fields wrap round.
  explicit History(u32 stride) : stride_(stride) {}

  bool has_race = false;
  bool has_suspect = false;

  void add_access(std::mt19937& random) {
    const auto rarely = [&] { return random() % 5 == 0 ? 1U : 0U; };
    Event event{
        .block = rarely(), .warp = rarely(), .lane = rarely(), .use = static_cast<Use>(1 + random() % 3)};
    event.phase = phases_[event.block] += rarely() * stride_;
    event.warp_phase = warp_phases_[event.block][event.warp] += rarely() * stride_;
    event.is_block_scoped = event.use == kAtomic && rarely() != 0;
    const bool has_company = rarely() != 0;

    const Update update = record(cell_, event.touch(has_company));
    cell_ = update.cell;
    has_suspect = update.conflicts;
    remember(event);
    event.lane = 31;
    if (has_company) remember(event);
  }

  bool is_written() const {
    return std::ranges::any_of(events_, [](const Event& event) { return event.use != kRead; });
  }
  u64 cell() const { return cell_; }

 private:
  void remember(const Event& event) {
    has_race |= std::ranges::any_of(events_, [&](const Event& earlier) { return races(earlier, event); });
    events_.push_back(event);
  }

  u32 stride_;
  std::array<u32, 2> phases_{};
  std::array<std::array<u32, 2>, 2> warp_phases_{};
  std::vector<Event> events_;
  u64 cell_ = ~EpochField::kMask;  // of an earlier launch
};

constexpr u32 kHistories = 10'000;
constexpr u32 kTries = 40;

// An access that is suspected is taken back, so that histories grow long.
template <typename Check>
void try_histories(u32 stride, const Check& check) {
  for (u32 seed = 0; seed < kHistories && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    History history(stride);
    for (u32 tries = 0; tries < kTries; ++tries) {
      History longer = history;
      longer.add_access(random);
      check(longer);
      if (!longer.has_suspect) history = longer;
    }
  }
}

TEST(Cell, SuspectsExactlyTheRaces) {
  u32 races = 0;
  try_histories(1, [&](const History& history) {
    EXPECT_EQ(history.has_suspect, history.has_race);
    EXPECT_EQ(may_be_written(history.cell(), 1), history.is_written());
    races += history.has_race ? 1 : 0;
  });
  EXPECT_GT(races, kHistories * kTries / 4);
  EXPECT_LT(races, kHistories * kTries * 3 / 4);
}

TEST(Cell, MissesNoRaceWhenPhasesWrapRound) {
  try_histories(PhaseField::kValues / 2,
                [](const History& history) { EXPECT_TRUE(history.has_suspect || !history.has_race); });
}

}  // namespace
}  // namespace warpsan::screen
