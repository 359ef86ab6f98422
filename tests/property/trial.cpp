#include "trial.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

#include "generator.h"
#include "ptx/parser.h"
#include "watched_attempt.h"

namespace warpsan::testing {
namespace {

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
        dice_(seed),
        rig_(settings_for(kind, seed)),
        reference_(!kind.strict, kind.model == Model::kLockstep) {
    check::ShadowSettings& shadows = device_.races.shadow_settings();
    shadows.has_filters = kind.has_filters;
    if (kind.compacts) shadows.longest_trace = 0;
    for (u32 i = 0; i < 3; ++i) arrays_.push_back(rig_.allocate(kArrayBytes));

    std::vector<Shape> shapes(kind.has_streams ? 2 + dice_.below(3) : 1);
    for (size_t i = 0; i < shapes.size(); ++i) {
      shapes[i] = any_shape();
      text_ += generate_kernel(fmt::format("kernel{}", i), shapes[i], dice_);
    }
    module_ = ptx::parse(text_).value();
    bool has_ended = true;
    for (size_t i = 0; i < shapes.size() && has_ended; ++i) {
      if (kind.has_streams) call_host();
      has_ended =
          launch(fmt::format("kernel{}", i), {shapes[i].blocks, shapes[i].threads, shapes[i].cluster});
    }
    if (kind.has_streams && has_ended) call_host();
    host_waits_for(std::array{0U, 1U, 2U});
  }

  TrialResult result() {
    TrialResult result{.program = text_ + calls_,
                       .found = rig_.verdicts(),
                       .expected = reference_.races().verdicts().without_needless_notes(),
                       .harmful_words = reference_.races().harmful_words(),
                       .has_ordered_conflicts = reference_.races().ordered_conflicts() > 0,
                       .parallel_launches = static_cast<u32>(device_.parallel_launches),
                       .outcome = fmt::format("{} steps", device_.machine.warp_instructions)};
    for (const u64 address : arrays_) {
      const auto* bytes = reinterpret_cast<const char*>(region_at(address).data);
      result.outcome += fmt::format(", {:x}", std::hash<std::string_view>()({bytes, kArrayBytes}));
    }
    return result;
  }

 private:
  machine::Region& region_at(u64 address) { return *device_.machine.memory.region_at(address); }

  Shape any_shape() {
    const bool is_tame = kind_.workers > 0;
    const u32 cluster = kind_.has_clusters && !dice_.one_in(4) ? 2 : 1;
    const u32 clusters = is_tame ? dice_.pick({2, 3, 5}) : dice_.pick({1, 1, 2, 3});
    return {.blocks = cluster * (cluster > 1 ? std::min(clusters, 2U) : clusters),
            .threads = dice_.pick({3U, 32U, 40U, 64U, 96U}),
            .cluster = cluster,
            .arrays = arrays_,
            .repeats_values = kind_.repeats_values,
            .mixes_widths = kind_.mixes_widths,
            .is_async = kind_.is_async,
            .is_tame = is_tame};
  }

  template <typename Perform>
  void enqueue(const std::string& call, const lower::Program* program, Geometry geometry,
               const Perform& perform) {
    const u32 stream = dice_.below(Rig::kStreams);
    calls_ += fmt::format("stream {}: {}\n", stream, call);
    pasts_[stream].join(host_);
    reference_.begin(pasts_[stream], program, geometry);
    perform(rig_.enqueue(stream));
    pasts_[stream] = reference_.end();
    if (kind_.compacts) device_.races.sweep();
  }

  // Returns whether it ended.
  bool launch(const std::string& name, Geometry geometry) {
    const lower::Program& program =
        programs_.emplace_back(lower_kernel(module_, name, device_.machine.settings.vector_target));
    bool has_ended = false;
    const std::string call = fmt::format("{}<<<{}, {}>>> in clusters of {}", name, geometry.blocks,
                                         geometry.threads, geometry.cluster);
    enqueue(call, &program, geometry, [&](const order::Operation& operation) {
      check::LaunchChecker checker = rig_.checker_for(operation, program, geometry);
      BothObservers both(checker, reference_);
      machine::Grid grid(device_.machine, Rig::config_for(program, geometry),
                         kind_.has_reference ? static_cast<machine::Observer&>(both) : checker,
                         [](u64 /*blocks*/) {});
      if (kind_.workers > 0) try_in_parallel(grid, checker);
      has_ended = Rig::run(grid, checker);
    });
    return has_ended;
  }

  void try_in_parallel(machine::Grid& grid, const check::LaunchChecker& checker) {
    if (!kind_.has_reference) return device_.try_in_parallel(grid, checker, 1);
    check::ProofHints hints;
    for (bool is_worth_trying = grid.may_run_in_parallel(1); is_worth_trying;) {
      Reference watcher = reference_;
      check::ParallelChecker attempt(device_.races, device_.findings, checker.record(), hints,
                                     device_.machine.thread_pool);
      WatchedAttempt watched(attempt, watcher);
      if (grid.run_in_parallel(watched)) {
        reference_ = watcher;
        ++device_.parallel_launches;
        calls_ += "  in parallel\n";
        return;
      }
      is_worth_trying = attempt.deserves_another_attempt();
    }
  }

  u64 any_address() { return arrays_[1 + dice_.below(2)] + dice_.pick({0, 0, 2, 128}); }

  void set_memory() {
    const u64 address = any_address();
    const u32 size = dice_.pick({1, 4, 130});
    const u32 value = dice_.below(kind_.repeats_values ? 2 : 256);
    enqueue(fmt::format("set {} bytes at {} to {}", size, address, value), nullptr, {1, 1},
            [&](const order::Operation& operation) {
              device_.fill(operation, address, {value}, size);
              reference_.transferred(region_at(address), address, size, true);
            });
  }

  // To the host, from it, or between the two arrays.
  void copy_memory() {
    std::vector<u8> host(dice_.pick({1, 4, 130}));
    for (size_t index = 0; index < host.size(); index += 4) host[index] = dice_.below(2);
    const u64 address = any_address();
    const u64 other_array = arrays_[region_at(address).address == arrays_[1] ? 2 : 1];
    const auto in_host = reinterpret_cast<u64>(host.data());
    const u32 way = dice_.below(3);
    const u64 from = way == 0 ? in_host : address;
    const u64 to = way == 0 ? address : (way == 1 ? in_host : other_array);
    enqueue(fmt::format("copy {} bytes from {} to {}", host.size(), from, to), nullptr, {1, 1},
            [&](const order::Operation& operation) {
              device_.copy(operation, to, from, host.size());
              if (from != in_host) reference_.transferred(region_at(from), from, host.size(), false);
              if (to != in_host) reference_.transferred(region_at(to), to, host.size(), true);
            });
  }

  void host_waits_for(std::span<const u32> streams) {
    for (const u32 stream : streams) host_.join(pasts_[stream]);
    rig_.host_waits_for(streams);
    reference_.host_waits_for(host_);
  }

  void call_host() {
    while (!dice_.one_in(3)) {
      const u32 awaited = dice_.below(Rig::kStreams);
      if (dice_.one_in(2)) {
        dice_.one_in(2) ? set_memory() : copy_memory();
      } else if (dice_.one_in(2)) {
        const u32 stream = dice_.below(Rig::kStreams);
        calls_ += fmt::format("stream {} waits for stream {}\n", stream, awaited);
        rig_.make_wait(stream, awaited);
        pasts_[stream].join(pasts_[awaited]);
      } else {
        calls_ += fmt::format("the host waits for stream {}\n", awaited);
        host_waits_for({&awaited, 1});
      }
    }
  }

  TrialKind kind_;
  Dice dice_;
  std::string text_ = ".version 9.0\n.target sm_90\n.address_size 64\n";
  std::string calls_;
  ptx::Module module_;
  std::deque<lower::Program> programs_;
  Rig rig_;
  run::CheckedDevice& device_ = rig_.device();
  Reference reference_;
  std::vector<u64> arrays_;
  std::array<Reference::Past, Rig::kStreams> pasts_;
  Reference::Past host_;
};

}  // namespace

std::string TrialResult::listing() const {
  std::string numbered;
  std::istringstream lines(program);
  u32 number = 0;
  for (std::string line; std::getline(lines, line);) numbered += fmt::format("{:4} {}\n", ++number, line);
  return numbered;
}

TrialResult run_trial(const TrialKind& kind, u64 seed) { return Trial(kind, seed).result(); }

}  // namespace warpsan::testing
