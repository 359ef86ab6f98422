#include "machine/parallel/parallel_run.h"

#include "machine/block.h"
#include "machine/parallel/deferred_writes.h"
#include "machine/parallel/requests.h"
#include "machine/pending_clusters.h"

namespace warpsan::machine {
namespace {

constexpr u64 kMostBlocks = 1 << 24;
// A window has room for this many blocks or warps, whichever is more. A wider one keeps the workers busier,
// but falls out of the cache, and lengthens the walk of a look-back.
struct Window {
  u64 blocks;
  u64 warps;
};
constexpr Window kNarrowWindow{64, 512};
constexpr Window kWideWindow{128, 2048};
// After this many rounds of nothing but waiting, the launch may hang, and a serial run has to decide.
constexpr u32 kMostIdleRounds = 16;
// Where blocks take turns, each round advances one of them and makes the rest of the window spin, while a
// serial run starts each block when the one before has ended. So this bounds the idle slices for each useful
// one.
constexpr u64 kMostIdleSlicesPerUseful = 32;
constexpr u64 kBlocksBetweenReports = 16;

// Room for one cluster. In a launch that runs in rounds, that is one block.
struct alignas(kCacheLine) ClusterContext {
  Outbox outbox;
  Cluster cluster;
  std::unique_ptr<ClusterObserver> observer;
  u32 creator = 0;  // a worker
};

// What a slice came to.
struct Turn {
  bool has_ended = false;
  bool is_idle = false;  // it has nothing to show but waiting
  bool has_whole_operations = false;
  Requests requests;
  u64 cycles = 0;  // that it took, once it has ended
  u64 steps_since_exit = 0;
};

struct alignas(kCacheLine) WindowSlot {
  Turn turn;
  u32 block = 0;
  std::unique_ptr<ClusterContext> context;  // null until the block starts, and after it ends
};

struct alignas(kCacheLine) WorkerState {
  std::unique_ptr<Worker> worker;
  std::vector<std::unique_ptr<ClusterContext>> spare;
  std::atomic<u64> finished_clusters = 0;
  u64 busy_cycles = 0;
  u64 end_cycles = 0;
};

class ParallelRun {
 public:
  ParallelRun(Launch& launch, const ParallelConfig& config, ParallelObserver& observer)
      : launch_(launch),
        config_(config),
        observer_(observer),
        thread_pool_(launch.device.thread_pool),
        traits_(launch.program),
        tracker_(traits_.has_strong_loads && traits_.has_strong_writes && !launch.config.cooperative),
        worker_states_(thread_pool_.size()),
        cluster_size_(launch.config.clustering().blocks()),
        blocks_(launch.config.grid.volume()),
        cycles_(config.cycles) {}

  bool run() {
    try {
      traits_.has_strong_writes ? run_rounds() : run_independent_blocks();
    } catch (const NeedsSerialRun&) {
      window_.clear();
      close(false);
      return false;
    }
    free_contexts();
    const bool is_accepted = observer_.accept();
    if (is_accepted) add_up();
    close(is_accepted);
    return is_accepted;
  }

 private:
  template <typename Visit>
  void for_each_worker(const Visit& visit) {
    thread_pool_.for_each(worker_states_.size(), [&](u32 /*worker*/, u64 index) {
      if (worker_states_[index].worker != nullptr) visit(worker_states_[index]);
      return true;
    });
  }

  // Each goes back to the worker that created it, since threads that free each other's memory wait on
  // malloc's locks.
  void free_contexts() {
    std::vector<std::vector<std::unique_ptr<ClusterContext>>> by_creator(worker_states_.size());
    for (WorkerState& worker_state : worker_states_) {
      for (std::unique_ptr<ClusterContext>& context : std::exchange(worker_state.spare, {}))
        by_creator[context->creator].push_back(std::move(context));
    }
    thread_pool_.for_each(by_creator.size(), [&](u32 /*worker*/, u64 creator) {
      by_creator[creator].clear();
      return true;
    });
  }

  void close(bool keeps_changes) {
    for_each_worker([&](WorkerState& worker_state) {
      keeps_changes ? worker_state.worker->undo_log.keep_changes() : worker_state.worker->undo_log.restore();
      worker_state.spare.clear();
      worker_state.worker.reset();
    });
  }

  void add_up() {
    u64 busy_cycles = 0;
    Device& device = launch_.device;
    for (const WorkerState& worker_state : worker_states_) {
      if (worker_state.worker != nullptr) launch_.steps += worker_state.worker->launch.steps;
      busy_cycles += worker_state.busy_cycles;
      device.cycles = std::max(device.cycles, worker_state.end_cycles);
    }
    device.cycles = std::max(device.cycles, config_.cycles + busy_cycles / config_.capacity);
  }

  Worker& worker_at(u32 index) {
    std::unique_ptr<Worker>& worker = worker_states_[index].worker;
    if (worker == nullptr) worker = std::make_unique<Worker>(launch_, traits_, tracker_);
    return *worker;
  }

  std::unique_ptr<ClusterContext> take_context(u32 worker) {
    WorkerState& worker_state = worker_states_[worker];
    if (worker_state.spare.empty()) {
      auto context = std::make_unique<ClusterContext>();
      context->creator = worker;
      context->cluster = new_cluster(launch_, 0);
      context->observer = observer_.new_cluster_observer();
      if (traits_.has_strong_writes) context->outbox.unfinished.resize(launch_.thread_ids.size());
      return context;
    }
    std::unique_ptr<ClusterContext> context = std::move(worker_state.spare.back());
    worker_state.spare.pop_back();
    return context;
  }

  void take_turn(u32 index, WindowSlot& slot, u64 turn) {
    Worker& worker = worker_at(index);
    WorkerState& worker_state = worker_states_[index];
    const bool starts = slot.context == nullptr;
    if (starts) slot.context = take_context(index);
    ClusterContext& context = *slot.context;
    Cta& cta = *context.cluster[0];
    worker.outbox = &context.outbox;
    worker.launch.observer = &context.observer->enter(index, turn, false);
    worker.launch.steps_since_exit = slot.turn.steps_since_exit;
    if (starts) start_cluster(worker.launch, context.cluster, slot.block, cycles_);
    finish_deferred_writes(worker, cta, context.outbox);
    const Slice slice = run_slice(worker.launch, worker.interpreter, context.cluster);
    const bool has_left = has_ended(context.cluster);
    slot.turn = {
        .has_ended = has_left,
        .is_idle = !has_left && cta.deferred_warps == 0 && !slice.advanced && (slice.waited || !slice.ran),
        .has_whole_operations = context.outbox.has_whole_operations,
        .requests = {context.outbox.requests, context.outbox.queues.data(), slot.block},
        .steps_since_exit = worker.launch.steps_since_exit};
    for (u32 rank = 0; has_left && rank < cluster_size_; ++rank) worker.launch.observer->block_finished(rank);
    if (!context.observer->leave() || worker.launch.failure) throw NeedsSerialRun();
    if (!slot.turn.has_ended) return;

    slot.turn.cycles = end_cycles(cta) - cta.start_cycles;
    worker_state.busy_cycles += slot.turn.cycles * cluster_size_;
    worker_state.end_cycles = std::max(worker_state.end_cycles, end_cycles(cta));
    worker_state.finished_clusters.store(worker_state.finished_clusters + 1, std::memory_order_relaxed);
    worker_state.spare.push_back(std::move(slot.context));
  }

  void report_progress() const {
    u64 finished = 0;
    for (const WorkerState& worker_state : worker_states_)
      finished += worker_state.finished_clusters * cluster_size_;
    config_.progress(finished);
  }

  void run_to_end(u32 worker, u64 cluster) {
    WindowSlot slot{.block = static_cast<u32>(cluster)};
    for (u32 idle_turns = 0; !slot.turn.has_ended;) {
      take_turn(worker, slot, 0);
      idle_turns = slot.turn.is_idle ? idle_turns + 1 : 0;
      expect_progress(idle_turns, slot.turn.steps_since_exit);
    }
    if (worker == 0 && worker_states_[0].finished_clusters % kBlocksBetweenReports == 0) report_progress();
  }

  // Where clusters can be cancelled, each worker takes a whole queue of them.
  void run_independent_blocks() {
    PendingClusters* const pending = launch_.pending_clusters;
    thread_pool_.for_each(pending != nullptr ? pending->queues() : blocks_ / cluster_size_,
                          [&](u32 worker, u64 first) {
                            if (pending == nullptr) {
                              run_to_end(worker, first);
                            } else {
                              while (const std::optional<u64> cluster = pending->take_beside(first))
                                run_to_end(worker, *cluster);
                            }
                            return true;
                          });
  }

  void expect_progress(u32 idle_turns, u64 steps_since_exit) const {
    if (idle_turns > kMostIdleRounds || steps_since_exit > launch_.device.settings.max_steps)
      throw NeedsSerialRun();
  }

  // After each round. The first few may be as idle as they like.
  void expect_useful_work(u64 idle_slices, u64 useful_slices) {
    idle_slices_ += idle_slices;
    useful_slices_ += useful_slices;
    if (idle_slices_ > kMostIdleRounds * window_.size() + kMostIdleSlicesPerUseful * useful_slices_)
      throw NeedsSerialRun();
  }

  u64 window_size() const {
    if (launch_.config.cooperative) return blocks_;
    const Window& limits = traits_.has_strong_loads ? kNarrowWindow : kWideWindow;
    const u64 wanted = std::max(limits.blocks, limits.warps / launch_.thread_ids.size());
    return std::min({wanted, blocks_, config_.capacity});
  }

  void execute_alone(ClusterContext& context, u64 turn) {
    Worker& worker = worker_at(0);
    worker.is_alone = true;
    worker.launch.observer = &context.observer->enter(0, turn, true);
    execute_whole_operations(worker, *context.cluster[0], context.outbox);
    worker.is_alone = false;
    if (!context.observer->leave()) throw NeedsSerialRun();
  }

  void serve(std::span<WindowSlot* const> slots, u64 turn) {
    senders_.clear();
    for (const WindowSlot* slot : slots) {
      if (!slot->turn.requests.all.empty()) senders_.push_back(slot->turn.requests);
      if (!slot->turn.has_whole_operations) continue;
      if (!senders_.empty()) serve_requests(senders_, thread_pool_);
      senders_.clear();
      execute_alone(*slot->context, turn++);
    }
    serve_requests(senders_, thread_pool_);
  }

  // Gives the free slots to the next blocks, and lists the taken ones.
  void fill_slots(std::vector<WindowSlot*>& taken) {
    taken.clear();
    for (WindowSlot& slot : window_) {
      if (slot.turn.has_ended && next_block_ < blocks_) slot = {.block = next_block_++};
      if (!slot.turn.has_ended) taken.push_back(&slot);
    }
    config_.progress(next_block_ - taken.size());
  }

  void run_rounds() {
    window_ = std::vector<WindowSlot>(window_size());
    for (WindowSlot& slot : window_) slot.turn.has_ended = true;
    std::vector<WindowSlot*> taken;
    u32 idle_rounds = 0;
    for (u64 turn = 0, ended = window_.size();; turn += window_.size() + 1) {
      if (ended > 0) fill_slots(taken);
      if (taken.empty()) return;
      // A worker tends to get the same slots in each round.
      thread_pool_.for_each(window_.size(), [&](u32 worker, u64 index) {
        if (!window_[index].turn.has_ended) take_turn(worker, window_[index], turn);
        return true;
      });
      u64 idle = 0;
      u64 steps_since_exit = 0;
      ended = 0;
      for (const WindowSlot* slot : taken) {
        ended += slot->turn.has_ended ? 1 : 0;
        idle += slot->turn.is_idle ? 1 : 0;
        steps_since_exit += slot->turn.steps_since_exit;
        cycles_ += slot->turn.cycles / config_.capacity;
      }
      idle_rounds = idle == taken.size() ? idle_rounds + 1 : 0;
      expect_progress(idle_rounds, steps_since_exit);
      expect_useful_work(idle, taken.size() - idle);
      serve(taken, turn + 1);
    }
  }

  Launch& launch_;
  const ParallelConfig& config_;
  ParallelObserver& observer_;
  ThreadPool& thread_pool_;
  lower::SyncTraits traits_;
  WriteTracker tracker_;
  std::vector<WorkerState> worker_states_;  // by worker
  std::vector<WindowSlot> window_;
  std::vector<Requests> senders_;
  u32 cluster_size_;
  u64 blocks_;
  u32 next_block_ = 0;
  u64 idle_slices_ = 0;
  u64 useful_slices_ = 0;
  u64 cycles_;  // when the next block starts
};

}  // namespace

bool is_worth_running_in_parallel(const Launch& launch, u32 fewest_blocks) {
  const u64 blocks = launch.config.grid.volume();
  if (!launch.config.chosen_blocks.empty()) return false;
  const bool rules_out_rounds = launch.config.clustering().blocks() > 1 || launch.pending_clusters != nullptr;
  if (rules_out_rounds && lower::SyncTraits(launch.program).has_strong_writes) return false;
  // Launches that are stuck or waiting watch memory, and may be what this one waits for.
  return blocks >= fewest_blocks && blocks <= kMostBlocks && launch.device.grids.size() == 1;
}

bool run_in_parallel(Launch& launch, const ParallelConfig& config, ParallelObserver& observer) {
  return ParallelRun(launch, config, observer).run();
}

}  // namespace warpsan::machine
