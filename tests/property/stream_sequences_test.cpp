// Every short sequence of stores, reads, copies and memsets on two streams must get the verdict that trying
// every order gives: an error if some read, or the memory at the end, depends on the order.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "ptx/parser.h"
#include "rig.h"

namespace warpsan::testing {
namespace {

constexpr u32 kLongestSequence = 5;
// A memset can write either. The word `x` starts as the first, and the word `y` as the second.
constexpr u32 kZeros = 0;
constexpr u32 kOnes = 0x0101'0101;

enum class Action : u8 { kStoreZeros, kStoreOnes, kRead, kSetZeros, kSetOnes, kCopyToY, kCopyFromY };
constexpr u32 kActions = 7;

struct Step {
  Action action = Action::kRead;
  u32 stream = 0;
};

using Sequence = std::vector<Step>;

// What each step has read, and then the two words.
using Outcome = std::array<u32, kLongestSequence + 2>;

void apply(const Sequence& sequence, size_t index, Outcome& outcome) {
  u32& x = outcome[kLongestSequence];
  u32& y = outcome[kLongestSequence + 1];
  switch (sequence[index].action) {
    case Action::kStoreZeros:
    case Action::kSetZeros:
      x = kZeros;
      break;
    case Action::kStoreOnes:
    case Action::kSetOnes:
      x = kOnes;
      break;
    case Action::kRead:
      outcome[index] = x;
      break;
    case Action::kCopyToY:
      y = outcome[index] = x;
      break;
    case Action::kCopyFromY:
      x = outcome[index] = y;
  }
}

bool depends_on_order(const Sequence& sequence) {
  std::vector<u32> turns;
  for (const Step& step : sequence) turns.push_back(step.stream);
  std::ranges::sort(turns);
  std::set<Outcome> outcomes;
  do {
    Outcome outcome{};
    outcome.back() = kOnes;
    std::array<size_t, 2> next{};
    for (const u32 stream : turns) {
      while (sequence[next[stream]].stream != stream) ++next[stream];
      apply(sequence, next[stream]++, outcome);
    }
    outcomes.insert(outcome);
  } while (std::ranges::next_permutation(turns).found);
  return outcomes.size() > 1;
}

bool has_conflict(const Sequence& sequence) {
  const auto writes_x = [](Action action) { return action != Action::kRead && action != Action::kCopyToY; };
  for (const Step& a : sequence) {
    for (const Step& b : sequence) {
      const bool meet_on_y = a.action == Action::kCopyToY && b.action == Action::kCopyToY;
      if (a.stream != b.stream && (writes_x(a.action) || meet_on_y)) return true;
    }
  }
  return false;
}

// The first block's one thread does the work. Its argument is the address of `x`.
std::string kernel(std::string_view name, std::string_view work) {
  return fmt::format(
      ".visible .entry {}(.param .u64 x) {{\n.reg .b32 %got;\n.reg .b64 %at;\n.reg .pred %p;\n"
      "mov.u32 %got, %ctaid.x;\nsetp.ne.u32 %p, %got, 0;\n@%p ret;\nld.param.u64 %at, [x];\n{};\nret;\n}}\n",
      name, work);
}

class Sequences {
 public:
  // With more than one block, each launch is first tried in parallel.
  explicit Sequences(u32 blocks)
      : geometry_{blocks, 1},
        module_(ptx::parse(".version 9.0\n.target sm_90\n.address_size 64\n" +
                           kernel("zeros", fmt::format("st.global.u32 [%at], {}", kZeros)) +
                           kernel("ones", fmt::format("st.global.u32 [%at], {}", kOnes)) +
                           kernel("read", "ld.global.u32 %got, [%at];\nnanosleep.u32 %got"))
                    .value()) {
    for (const char* name : {"zeros", "ones", "read"})
      programs_.push_back(lower_kernel(module_, name, best_vector_target()));
  }

  // Returns how many there are. The first step is on stream 0, since the streams are alike.
  u64 check_all_from(Sequence& sequence, u32 longest) {
    if (sequence.size() == longest) return 0;
    u64 count = 0;
    for (u32 choice = 0; choice < (sequence.empty() ? kActions : 2 * kActions); ++choice) {
      sequence.push_back({static_cast<Action>(choice % kActions), choice / kActions});
      check(sequence);
      count += 1 + check_all_from(sequence, longest);
      sequence.pop_back();
    }
    return count;
  }

 private:
  void check(const Sequence& sequence) {
    Rig rig({});
    const u64 x = rig.allocate(2 * sizeof(u32));
    std::memset(rig.device().machine.memory.region_at(x)->data + sizeof(u32), 1, sizeof(u32));
    std::string text;
    for (const Step& step : sequence) {
      perform(rig, step, x);
      text += fmt::format(" {}@{}", static_cast<u32>(step.action), step.stream);
    }
    // The host waits for one stream at a time.
    for (const u32 stream : {0U, 1U}) rig.host_waits_for({&stream, 1});

    const Verdicts verdicts = rig.verdicts();
    EXPECT_EQ(!verdicts.errors.empty(), depends_on_order(sequence)) << text;
    EXPECT_EQ(verdicts != Verdicts(), has_conflict(sequence)) << text;
  }

  void perform(Rig& rig, Step step, u64 x) {
    const order::Operation operation = rig.enqueue(step.stream);
    run::CheckedDevice& device = rig.device();
    const u64 y = x + sizeof(u32);
    switch (step.action) {
      case Action::kSetZeros:
      case Action::kSetOnes:
        return device.fill(operation, x, {step.action == Action::kSetOnes ? 1U : 0U}, sizeof(u32));
      case Action::kCopyToY:
        return device.copy(operation, y, x, sizeof(u32));
      case Action::kCopyFromY:
        return device.copy(operation, x, y, sizeof(u32));
      default:
        return launch(rig, operation, programs_[static_cast<size_t>(step.action)], x);
    }
  }

  void launch(Rig& rig, const order::Operation& operation, const lower::Program& program, u64 x) const {
    machine::LaunchConfig config = Rig::config_for(program, geometry_);
    config.parameters.resize(sizeof x);
    std::memcpy(config.parameters.data(), &x, sizeof x);
    check::LaunchChecker checker = rig.checker_for(operation, program, geometry_, config.parameters);
    machine::Grid grid(rig.device().machine, config, checker, [](u64 /*blocks*/) {});
    rig.device().try_in_parallel(grid, checker, 2);
    EXPECT_TRUE(Rig::run(grid, checker));
  }

  Geometry geometry_;
  ptx::Module module_;
  std::vector<lower::Program> programs_;  // by action
};

constexpr u64 kAllSequences = 7 + 7 * 14 + 7 * 14 * 14 + 7 * 14 * 14 * 14 + 7 * 14 * 14 * 14 * 14;

TEST(StreamSequences, GetTheVerdictOfEveryOrder) {
  Sequence sequence;
  EXPECT_EQ(Sequences(1).check_all_from(sequence, kLongestSequence), kAllSequences);
}

TEST(StreamSequences, GetItFromParallelLaunchesToo) {
  Sequence sequence;
  EXPECT_EQ(Sequences(2).check_all_from(sequence, kLongestSequence), kAllSequences);
}

}  // namespace
}  // namespace warpsan::testing
