#include "machine/grid.h"

#include <fmt/format.h>

#include <algorithm>

#include "machine/block.h"
#include "machine/parking.h"
#include "machine/steering.h"
#include "support/invariant.h"

namespace warpsan::machine {
namespace {

constexpr u64 kMultiprocessorParts = 1 << 20;
constexpr u64 kLaunchCycles = 2000;
constexpr u64 kGridWorkspaceBytes = 64;

u64 blocks_per_multiprocessor(const Launch& launch, u32 registers) {
  const u64 shared = u64{launch.program.static_shared_bytes} + launch.config.dynamic_shared_bytes;
  return std::max(
      launch.device.model.blocks_per_multiprocessor(launch.config.block.volume(), shared, registers), 1U);
}

// All blocks of a cooperative launch start at once.
bool may_cancel_clusters(const Launch& launch) {
  return !launch.config.cooperative && launch.config.chosen_blocks.empty() &&
         std::ranges::count(launch.program.async, lower::Async::Kind::kCancel, &lower::Async::kind) != 0;
}

}  // namespace

Grid::Grid(Device& device, LaunchConfig config, Observer& observer, std::function<void(u64)> progress)
    : launch_(device, std::move(config), &observer),
      interpreter_(launch_),
      progress_(std::move(progress)),
      capacity_(blocks_per_multiprocessor(launch_, 0) * device.model.multiprocessors),
      cluster_size_(launch_.config.clustering().blocks()),
      cycles_(device.cycles + kLaunchCycles) {
  ++device.launches;
  device.grids.push_back(this);
  RegisterSource* const registers = launch_.config.registers;
  assume_registers(registers != nullptr ? registers->upper_bound() : 0);
  if (registers != nullptr && launch_.program.sets_registers) {
    const RegisterUse use = registers->require();
    if (use.is_adjustable) launch_.pooled_registers = align_up(use.count, kRegisterUnit);
  }
  if (launch_.config.cooperative) {  // where cooperative groups keeps the grid's barrier
    launch_.grid_workspace =
        device.memory
            .allocate({.kind = Object::Kind::kVariable, .size = kGridWorkspaceBytes, .name = "grid barrier"})
            .address;
  }
  if (may_cancel_clusters(launch_)) {
    launch_.pending_clusters = &pending_.emplace(launch_.config.block_count() / cluster_size_,
                                                 limit_ / cluster_size_, device.settings.seed);
  }
  launch_.fill_constants();
}

Grid::~Grid() {
  Device& device = launch_.device;
  device.occupied -= share_ * resident_.size();
  std::erase(device.grids, this);
  if (device.grids.empty()) device.memory.release_kernel_frees();
  if (launch_.grid_workspace != 0) device.memory.free(launch_.grid_workspace, {});
}

void Grid::start_next_cluster() {
  if (spare_.empty())
    spare_.push_back(new_cluster(launch_, std::exchange(block_slots_, block_slots_ + cluster_size_)));
  Cluster cluster = std::move(spare_.back());
  spare_.pop_back();
  const std::vector<u64>& chosen = launch_.config.chosen_blocks;
  start_cluster(launch_, cluster, chosen.empty() ? next_block_ / cluster_size_ : chosen[next_block_],
                cycles_);
  if (pending_) pending_->take_beside(next_block_ / cluster_size_);
  next_block_ += cluster_size_;
  skip_cancelled_clusters();

  const auto priority = [&](const Cluster& each) { return launch_.scheduler.block_priority(each[0]->block); };
  const auto place = launch_.scheduler.is_shuffled()
                         ? std::ranges::upper_bound(clusters_, priority(cluster), {}, priority)
                         : clusters_.end();
  auto block_slot = resident_.begin() + (place - clusters_.begin()) * cluster_size_;
  for (const std::unique_ptr<Cta>& cta : cluster) block_slot = resident_.insert(block_slot, cta.get()) + 1;
  launch_.device.occupied += share_ * cluster_size_;
  clusters_.insert(place, std::move(cluster));
}

void Grid::skip_cancelled_clusters() {
  while (pending_ && next_block_ < launch_.config.block_count() &&
         !pending_->is_pending(next_block_ / cluster_size_)) {
    next_block_ += cluster_size_;
    finished_blocks_ += cluster_size_;
  }
}

void Grid::retire(size_t index) {
  Device& device = launch_.device;
  for (const std::unique_ptr<Cta>& cta : clusters_[index]) {
    launch_.observer->block_finished(cta->block_slot);
    const u64 end = end_cycles(*cta);
    cycles_ += (end - cta->start_cycles) / capacity_;
    device.cycles = std::max(device.cycles, end + launch_.skipped_cycles);
    device.occupied -= share_;
    resident_.erase(resident_.begin() + static_cast<s64>(index * cluster_size_));
  }
  spare_.push_back(std::move(clusters_[index]));
  clusters_.erase(clusters_.begin() + static_cast<s64>(index));
  time_skip_ = 0;
  progress_(finished_blocks_ += cluster_size_);
}

bool Grid::run_cluster(size_t index, Round& round) {
  const Slice slice = run_slice(launch_, interpreter_, clusters_[index]);
  skip_cancelled_clusters();
  round.ran |= slice.ran;
  round.waited |= slice.waited;
  if (!has_ended(clusters_[index])) return false;
  retire(index);
  return true;
}

void Grid::assume_registers(u32 registers) {
  const u64 blocks = blocks_per_multiprocessor(launch_, registers);
  launch_.device.occupied -= share_ * resident_.size();
  registers_ = registers;
  limit_ = blocks * launch_.device.model.multiprocessors;
  share_ = kMultiprocessorParts / blocks;
  launch_.device.occupied += share_ * resident_.size();
}

void Grid::count_registers() {
  if (has_counted_registers_ || limit_ == capacity_) return;
  has_counted_registers_ = true;
  assume_registers(launch_.config.registers->require().count);
}

bool Grid::fits_next_cluster() const {
  const Device& device = launch_.device;
  return resident_.size() + cluster_size_ <= limit_ &&
         device.occupied + share_ * cluster_size_ <= kMultiprocessorParts * device.model.multiprocessors;
}

bool Grid::has_room() const {
  // Where each block waits for the one before, a single delay would otherwise fill the device.
  constexpr size_t kMostWhileDelaying = 64;
  if (clusters_.size() >= kMostWhileDelaying && has_delayed_paths()) return false;
  return next_block_ < launch_.config.block_count() && fits_next_cluster();
}

// While blocks are ending, the next can just as well wait its turn.
bool Grid::make_room(const Round& round) {
  if (!round.finished && next_block_ < launch_.config.block_count()) {
    for (Grid* grid : launch_.device.grids) {
      if (!fits_next_cluster() && (grid == this || !grid->resident_.empty())) grid->count_registers();
    }
  }
  return has_room();
}

bool Grid::has_delayed_paths() const {
  return launch_.steering != nullptr && launch_.steering->has_delayed_paths();
}

bool Grid::are_all_stuck() const {
  if (has_delayed_paths()) return false;
  const auto can_run = [&](const Warp& warp) { return interpreter_.can_run(warp); };
  return std::ranges::all_of(resident_, [&](const auto& cta) {
    return (cta->is_parked || std::ranges::none_of(cta->warps, can_run)) && !has_changed_watch(*cta);
  });
}

void Grid::mark_dependent_waits(FragileWait::Kind kind) {
  for (const auto& cta : resident_) {
    for_each_watch(*cta, [&](Watch& watch) {
      if (!watch.is_host_visible) watch.depends_on = kind;
    });
  }
}

// Starts blocks until some stay resident: as many as there are already, if none of those has just ended.
void Grid::start_blocks(Round& round) {
  if (!make_room(round)) return;
  if (!launch_.config.cooperative && are_all_stuck()) mark_dependent_waits(FragileWait::Kind::kOnLaterBlock);
  const bool is_shuffled = launch_.scheduler.is_shuffled();
  size_t wanted = resident_.size() + (round.finished ? 1 : std::max<size_t>(resident_.size(), 1));
  if (is_shuffled) wanted = std::max(wanted, size_t{launch_.scheduler.initial_clusters()} * cluster_size_);
  while (resident_.size() < wanted && make_room(round) && !launch_.failure) {
    start_next_cluster();
    if (!is_shuffled) run_cluster(clusters_.size() - 1, round);
    round.ran |= is_shuffled;
  }
}

// Parking postpones a loop's writes. That is sound only while nobody else waits on what it writes.
bool Grid::wake_writers() {
  std::unordered_map<const u32*, u32> watchers;
  for (const Grid* grid : launch_.device.grids) {
    for (const auto& cta : grid->resident_) {
      for_each_watch(*cta, [&](const Watch& watch) {
        for (const Watch::Word& word : watch.reads) ++watchers[word.location];
      });
    }
  }
  bool woke = false;
  for (const auto& cta : resident_) {
    woke |= wake_if(*cta, [&](const Watch& watch) {
      return watch.could_change([&](const u32* location) {
        const auto found = watchers.find(location);
        return found != watchers.end() &&
               found->second > std::ranges::count(watch.reads, location, &Watch::Word::location);
      });
    });
  }
  return woke;
}

// Every thread that can run has had its turn, so loops that wait for a clock may see it jump.
void Grid::let_time_pass() {
  if (!launch_.waits_on_time) return;
  launch_.waits_on_time = false;
  constexpr u64 kFirstSkip = 1000;
  constexpr u64 kLongestSkip = 1 << 28;  // a 32-bit clock must not seem to stand still
  time_skip_ = std::clamp(time_skip_ + time_skip_ / 4, kFirstSkip, kLongestSkip);
  launch_.skipped_cycles += time_skip_;
}

void Grid::count_round() {
  if (launch_.steering != nullptr)
    launch_.steering->count_round(resident_.size() * launch_.thread_ids.size());
  if (has_delayed_paths()) launch_.steps_since_exit = 0;  // any waiting is of our making
  const u64 limit = launch_.device.settings.max_steps;
  if (!launch_.failure && launch_.steps_since_exit > limit) {
    launch_.failure = {Failure::Kind::kStepLimit, launch_.last_yield,
                       fmt::format("no thread ended within {} steps, and no hang could be proved", limit)};
  }
}

Grid::State Grid::run_rounds() {
  for (;;) {
    Round round;
    for (size_t i = 0; i < clusters_.size() && !launch_.failure;) {
      const bool has_left = run_cluster(i, round);
      round.finished |= has_left;
      i += has_left ? 0 : 1;
    }
    if (!launch_.failure) start_blocks(round);
    count_round();
    if (launch_.failure) return State::kFailed;
    if (finished_blocks_ == launch_.config.block_count()) return State::kFinished;
    if (has_delayed_paths()) {
      if (!has_room()) launch_.steering->end_round(launch_, resident_.size(), round.ran, round.waited);
      continue;
    }
    if (!round.ran) {
      if (!wake_writers()) return State::kStuck;
      launch_.steps_since_exit += kStepsPerWait;
      return State::kYielded;
    }
    if (round.finished || has_room()) continue;
    // A thread that is not stuck may be waiting for what a parked one would write.
    if (round.waited && !are_all_stuck()) {
      for (const auto& cta : resident_)
        wake_if(*cta, [](const Watch& watch) { return !watch.varied.empty(); });
    }
    let_time_pass();
    if (round.waited) return State::kYielded;
  }
}

Grid::State Grid::run() {
  Device& device = launch_.device;
  if (stuck_at_ && *stuck_at_ != device.warp_instructions)
    mark_dependent_waits(FragileWait::Kind::kOnOtherLaunch);
  const u64 before = launch_.steps;
  const State state = run_rounds();
  device.warp_instructions += launch_.steps - before;
  stuck_at_.reset();
  // A parallel attempt that was interrupted has been undone, but has said where it was.
  if (state == State::kFailed && failure().kind == Failure::Kind::kInterrupted && device.positions.empty()) {
    for (const Cluster& cluster : clusters_) note_positions(device, cluster);
  }
  if (state != State::kStuck) return state;
  invariant(!has_room() && !has_delayed_paths(), "a stuck launch has no block to start or path to release");
  stuck_at_ = device.warp_instructions;
  for (const auto& cta : resident_) for_each_watch(*cta, [](Watch& watch) { watch.depends_on.reset(); });
  return state;
}

void Grid::steer(Steering& steering) {
  invariant(!has_started(), "a launch is steered from its start");
  launch_.steering = &steering;
  launch_.scheduler = Scheduler(launch_.device.settings.seed, steering.schedule().shuffle);
  interpreter_.enable_steering();
}

bool Grid::run_in_parallel(ParallelObserver& observer) {
  invariant(!has_started() && launch_.steering == nullptr,
            "a parallel attempt runs a whole, unsteered launch");
  if (!machine::run_in_parallel(launch_, {capacity_, cycles_, progress_}, observer)) {
    if (pending_) pending_->reset();
    return false;
  }
  launch_.device.warp_instructions += launch_.steps;
  next_block_ = finished_blocks_ = launch_.config.block_count();
  progress_(finished_blocks_);
  return true;
}

bool Grid::watches_host_memory() const {
  bool watches = false;
  for (const auto& cta : resident_)
    for_each_watch(*cta, [&](const Watch& watch) { watches |= watch.is_host_visible; });
  return watches;
}

AwaitedMemory Grid::awaited_memory() const {
  AwaitedMemory memory;
  for (const auto& cta : resident_) {
    for_each_watch(*cta, [&](const Watch& watch) {
      memory.is_global |= watch.is_global;
      if (!watch.is_host_visible) return;
      for (const Watch::Word& word : watch.reads) memory.on_host.push_back(word.location);
    });
  }
  return memory;
}

AwaitedMemory Grid::polled_memory() const {
  AwaitedMemory memory;
  const lower::Program& program = launch_.program;
  for (const lower::Loop& loop : program.loops) {
    if (!loop.polls) continue;
    for (const Pc pc : loop.slice_reads) {
      const lower::Op& op = program.ops[pc];
      if (!lower::accesses_memory(op.code) || !program.accesses[op.detail].is_strong()) continue;
      const Region* const region = launch_.access_caches[op.detail].region;
      if (region == nullptr || region->is_shared()) continue;
      memory.is_global = true;
      if (region->object->is_host_visible()) memory.on_host.push_back(region->data);
    }
  }
  return memory;
}

u64 Grid::elapsed_cycles() const {
  u64 latest = first_cycles_;
  for (const auto& cta : resident_) latest = std::max(latest, end_cycles(*cta));
  return latest - first_cycles_ + launch_.skipped_cycles;
}

void Grid::forget_accesses_to(const Object& object) {
  for (AccessCache& cache : launch_.access_caches) {
    if (cache.region != nullptr && cache.region->object == &object) cache.region = nullptr;
  }
}

void Grid::forget_object(const Object& object) {
  forget_accesses_to(object);
  for (const auto& cta : resident_) {
    wake_if(*cta, [](const Watch&) { return true; });
    for (Warp& warp : cta->warps) {
      drop_probes(*cta, warp, kAllLanes);
      warp.spun_on.reset();
    }
  }
}

}  // namespace warpsan::machine
