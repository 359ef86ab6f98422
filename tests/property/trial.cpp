#include "trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <deque>
#include <sstream>

#include "both_observers.h"
#include "check/launch_checker.h"
#include "generator.h"
#include "lower/lower.h"
#include "machine/grid.h"
#include "ptx/parser.h"
#include "run/checked_device.h"
#include "watched_attempt.h"

namespace warpsan::testing {
namespace {

class RaceSink : public report::Sink {
 public:
  std::set<LinePair> errors;
  std::set<LinePair> notes;

  void finding(u32 /*id*/, const report::Finding& finding) override {
    if (finding.kind != report::Kind::kDataRace) return;
    const LinePair lines = std::minmax(finding.sites.front().ptx_line, finding.sites.back().ptx_line);
    (finding.severity == report::Severity::kError ? errors : notes).insert(lines);
  }
  void count(u32 /*id*/, u64 /*count*/) override {}
  void unexplored(const std::string& /*message*/) override {}
  void gap(const report::Gap& /*gap*/) override {}
  void totals(const report::Totals& /*totals*/) override {}
  void progress(const report::Progress& /*progress*/) override {}
};

Settings settings_for(const TrialKind& kind, u64 seed) {
  const auto target = static_cast<VectorTarget>(seed % 3);
  return {.model = kind.model,
          .strict = kind.strict,
          .seed = seed % 2 == 0 ? 0 : seed,
          .jobs = std::max(kind.workers, 1U),
          .vector_target = std::min(target, best_vector_target())};
}

class Trial {
 public:
  Trial(const TrialKind& kind, u64 seed)
      : kind_(kind),
        sweeps_(seed % 4 >= 2),
        dice_(seed),
        device_(settings_for(kind, seed), sink_),
        reference_(!kind.strict, kind.model == Model::kLockstep) {
    for (u32 i = 0; i < 3; ++i) {
      const machine::Object array{
          .kind = machine::Object::Kind::kVariable, .size = kArrayBytes, .name = "array"};
      arrays_.push_back(device_.machine.memory.allocate(array).address);
    }
    std::vector<Shape> shapes(kind.has_streams ? 2 + dice_.below(3) : 1);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const u32 blocks = kind.workers > 0 ? dice_.pick({2, 3, 5}) : dice_.pick({1, 1, 2, 3});
      shapes[i] = {blocks,
                   dice_.pick({3U, 32U, 40U, 64U, 96U}),
                   arrays_,
                   kind.repeats_values,
                   kind.mixes_widths,
                   kind.workers > 0};
      text_ += generate_kernel(fmt::format("kernel{}", i), shapes[i], dice_);
    }
    module_ = ptx::parse(text_).value();
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (kind.has_streams) call_host();
      if (!launch(*module_.find_function(fmt::format("kernel{}", i)), shapes[i])) return;
    }
    if (kind.has_streams) call_host();
  }

  TrialResult result() {
    TrialResult result = compare();
    result.parallel_launches = device_.parallel_launches;
    result.outcome = fmt::format("errors {}, notes {}, {} steps", sink_.errors, sink_.notes,
                                 device_.machine.warp_instructions);
    for (const u64 address : arrays_) {
      const auto* bytes = reinterpret_cast<const char*>(device_.machine.memory.region_at(address)->data);
      result.outcome += fmt::format(", {:x}", std::hash<std::string_view>()({bytes, kArrayBytes}));
    }
    std::istringstream lines(text_);
    u32 number = 0;
    for (std::string line; std::getline(lines, line);)
      result.program += fmt::format("{:4} {}\n", ++number, line);
    result.program += fmt::format("{}the errors: {}\nthe notes: {}\n", calls_, sink_.errors, sink_.notes);
    return result;
  }

 private:
  // What lies before the next operation of a stream, or of the host, in the terms of each checker.
  struct Past {
    order::StreamClock operations;
    Knowledge known;

    void join(const Past& other) {
      operations.join(other.operations);
      known.join(other.known);
    }
  };

  template <typename Perform>
  void enqueue(const std::string& call, const lower::Program* program, u32 threads, const Perform& perform) {
    const u32 id = dice_.below(streams_.size());
    calls_ += fmt::format("stream {}: {}\n", id, call);
    Past& stream = streams_[id];
    stream.join(host_);
    reference_.begin(stream.known, program, threads);
    perform(order::Operation{.stream = id, .index = stream.operations.at(id), .past = stream.operations});
    if (sweeps_) device_.races.sweep(device_.machine.memory);
    stream.known = reference_.end();
    stream.operations.raise(id, stream.operations.at(id) + 1);
  }

  // Returns whether it ended.
  bool launch(const ptx::Function& kernel, const Shape& shape) {
    const Settings& settings = device_.machine.settings;
    const lower::Program& program =
        programs_.emplace_back(lower::lower(module_, kernel, {}, settings.vector_target).value());
    for (const std::string& message : program.messages) ADD_FAILURE() << message;
    const Dim3 grid{shape.blocks, 1, 1};
    const Dim3 block{shape.threads, 1, 1};
    bool has_ended = false;
    const std::string call = fmt::format("{}<<<{}, {}>>>", kernel.name, shape.blocks, shape.threads);
    enqueue(call, &program, shape.threads, [&](const order::Operation& operation) {
      check::LaunchChecker checker(device_.races, device_.findings, operation,
                                   {.program = &program,
                                    .grid = grid,
                                    .block = block,
                                    .is_lockstep = kind_.model == Model::kLockstep});
      BothObservers observers(checker, reference_);
      machine::Grid running(device_.machine, {&program, grid, block}, observers, [](u64 /*blocks*/) {});
      if (kind_.workers > 0) try_in_parallel(running, checker);
      machine::Grid::State state = running.run();
      while (state == machine::Grid::State::kYielded) state = running.run();
      checker.finish();
      has_ended = state == machine::Grid::State::kFinished;
    });
    return has_ended;
  }

  void try_in_parallel(machine::Grid& grid, const check::LaunchChecker& checker) {
    if (kind_.workers > 1) return device_.try_in_parallel(grid, checker, 1);
    check::ProofHints hints;
    for (bool is_worth_trying = true; is_worth_trying;) {
      ReferenceRaces watcher = reference_;
      check::ParallelChecker attempt(device_.races, device_.findings, checker.record(), hints,
                                     device_.machine.thread_pool);
      WatchedAttempt watched(attempt, watcher);
      if (grid.run_in_parallel(watched)) {
        reference_ = std::move(watcher);
        ++device_.parallel_launches;
        return;
      }
      is_worth_trying = attempt.deserves_another_attempt();
    }
  }

  void transfer() {
    const u32 offset = dice_.pick({0, 0, 2, 128});
    const u64 address = arrays_[1 + dice_.below(2)] + offset;
    std::vector<u8> bytes(dice_.pick({1, 4, 130}), dice_.below(kind_.repeats_values ? 2 : 256));
    const bool writes = dice_.one_in(2);
    const std::string call = fmt::format("{} {} bytes at {}", writes ? "set" : "copy", bytes.size(), address);
    enqueue(call, nullptr, 1, [&](const order::Operation& operation) {
      if (writes) device_.fill(operation, address, {bytes[0]}, bytes.size());
      if (!writes) device_.copy(operation, reinterpret_cast<u64>(bytes.data()), address, bytes.size());
      reference_.transferred(address, bytes, writes);
    });
  }

  void call_host() {
    while (dice_.one_in(2)) {
      const u32 awaited = dice_.below(streams_.size());
      if (dice_.one_in(2)) {
        transfer();
      } else if (dice_.one_in(2)) {
        calls_ += fmt::format("the other stream waits for stream {}\n", awaited);
        streams_[1 - awaited].join(streams_[awaited]);
      } else {
        calls_ += fmt::format("the host waits for stream {}\n", awaited);
        host_.join(streams_[awaited]);
        device_.settle(host_.operations);
      }
    }
  }

  TrialResult compare() const {
    std::set<LinePair> unordered;
    std::set<LinePair> harmful;
    std::map<std::set<LinePair>, u64> missed;
    const auto is_reported = [&](LinePair lines) { return sink_.errors.contains(lines); };
    for (const auto& [byte, races] : reference_.races()) {
      unordered.insert(races.pairs.begin(), races.pairs.end());
      if (races.has_error) harmful.insert(races.pairs.begin(), races.pairs.end());
      if (races.must_be_reported && std::ranges::none_of(races.pairs, is_reported))
        missed.try_emplace(races.pairs, byte.address);
    }

    TrialResult result{.has_errors = !sink_.errors.empty(),
                       .has_ordered_conflicts = reference_.ordered_conflicts() > 0};
    for (const auto& [pairs, address] : missed) {
      const bool is_noted =
          std::ranges::any_of(pairs, [&](LinePair lines) { return sink_.notes.contains(lines); });
      result.disagreements.push_back(
          fmt::format("{}: address {}, lines {}", is_noted ? "only a note" : "missed", address, pairs));
    }
    for (const LinePair& lines : sink_.errors) {
      if (!unordered.contains(lines))
        result.disagreements.push_back(fmt::format("false error: lines {}", lines));
      result.has_error_for_note |= !harmful.contains(lines);
    }
    for (const LinePair& lines : sink_.notes) {
      if (!unordered.contains(lines))
        result.disagreements.push_back(fmt::format("false note: lines {}", lines));
    }
    return result;
  }

  TrialKind kind_;
  bool sweeps_;  // after each operation
  Dice dice_;
  std::string text_ = ".version 9.0\n.target sm_90\n.address_size 64\n";
  std::string calls_;
  ptx::Module module_;
  std::deque<lower::Program> programs_;
  RaceSink sink_;
  run::CheckedDevice device_;
  ReferenceRaces reference_;
  std::vector<u64> arrays_;
  std::array<Past, 2> streams_;
  Past host_;
};

}  // namespace

TrialResult run_trial(const TrialKind& kind, u64 seed) { return Trial(kind, seed).result(); }

}  // namespace warpsan::testing
