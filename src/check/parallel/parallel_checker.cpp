#include "check/parallel/parallel_checker.h"

#include "check/parallel/cluster_checker.h"
#include "lower/sync_traits.h"

namespace warpsan::check {
namespace {

// A journal keeps every access, where a trace can be compacted. So a launch with more runs serially.
constexpr u64 kMostNominalBytes = u64{1} << 30;

bool fits_bitmap(const lower::Access& access) {
  return access.kind == lower::Access::Kind::kStore && !access.is_strong() && access.element_bytes >= 4;
}

}  // namespace

ParallelChecker::ParallelChecker(RaceDetector& detector, Findings& findings,
                                 std::shared_ptr<OperationRecord> launch, ProofHints& hints,
                                 ThreadPool& thread_pool)
    : detector_(detector),
      findings_(findings),
      launch_(std::move(launch)),
      hints_(hints),
      thread_pool_(thread_pool),
      accesses_(launch_->launch->program->accesses),
      attempt_(++detector.attempts_),
      releases_(lower::SyncTraits(*launch_->launch->program).releases),
      journal_(std::make_shared<Journal>(launch_, thread_pool.size())),
      worker_states_(thread_pool.size()),
      released_(launch_->launch->grid.volume()) {
  hints.resize(accesses_.size());
  if (launch_->first_block_id == 0) launch_->first_block_id = detector.epochs_.reserve(released_.size());
}

ParallelChecker::~ParallelChecker() {
  for (const WorkerState& worker_state : worker_states_) {
    for (const auto& [key, use] : worker_state.uses) {
      if (use.region_state != nullptr && use.region_state->written != nullptr && !use.span.is_empty())
        use.region_state->written->widen(use.span.begin / 4, use.span.end / 4);
    }
  }
  for (const auto& [region, region_state] : region_states_) {
    if (region_state.written != nullptr) region_state.written->clear();
  }
}

std::unique_ptr<machine::ClusterObserver> ParallelChecker::new_cluster_observer() {
  return std::make_unique<ClusterChecker>(*this);
}

ParallelChecker::Use* ParallelChecker::find_use(WorkerState& worker_state,
                                                const machine::AccessEvent& event) {
  Use& use = worker_state.uses[{event.region, event.access_index}];
  if (use.region_state != nullptr) return &use;
  use = {.region = event.region,
         .region_state = join(*event.region, event.access_index),
         .writes = event.access->kind != lower::Access::Kind::kLoad};
  if (use.region_state == nullptr) return nullptr;
  if (use.region_state->written != nullptr && worker_state.write_bitmap == nullptr)
    worker_state.write_bitmap = std::make_unique<WriteBitmap>();
  return &use;
}

ParallelChecker::RegionState* ParallelChecker::join(machine::Region& region, u32 access) {
  const std::scoped_lock hold(mutex_);
  if (region_states_.size() > std::numeric_limits<u16>::max() && !region_states_.contains(&region))
    return nullptr;
  const auto [entry, is_new] = region_states_.try_emplace(&region);
  RegionState& region_state = entry->second;
  if (std::ranges::find(region_state.accesses, access) == region_state.accesses.end())
    region_state.accesses.push_back(access);
  const bool suits_all = std::ranges::all_of(
      region_state.accesses, [&](u32 other) { return never_conflict(accesses_[access], accesses_[other]); });
  if (is_new) {
    Shadow& shadow = detector_.shadow_of(region);
    region_state.shadow = &shadow;
    region_state.number = region_states_.size() - 1;
    // What an earlier launch released to its own blocks alone is of no use to anyone.
    std::ranges::copy_if(shadow.sync_clocks(),
                         std::inserter(region_state.sync_clocks, region_state.sync_clocks.end()),
                         [](const auto& sync_clock) { return sync_clock.second.reaches_other_blocks(); });
    if (!suits_all || hints_[access]) choose_proof(region_state, access);
  }
  if (region_state.lines || (region_state.written != nullptr ? fits_bitmap(accesses_[access]) : suits_all))
    return &region_state;
  learn_to_use_lines(region_state);
  return nullptr;
}

void ParallelChecker::choose_proof(RegionState& region_state, u32 access) {
  AttemptRoom& room = region_state.shadow->attempt_room();
  const u32 words = region_state.shadow->region().size / 4;
  if (!hints_[access] && fits_bitmap(accesses_[access])) {
    region_state.written = room.written ? &*room.written : &room.written.emplace(words);
    return;
  }
  if (room.lines == nullptr) room.lines = map_zeroed((words / Line::kWords + 1) * sizeof(Line), 0);
  region_state.lines.emplace(reinterpret_cast<Line*>(room.lines.get()), attempt_);
}

void ParallelChecker::learn_to_use_lines(const RegionState& region_state) {
  for (const u32 access : region_state.accesses) hints_[access] = true;
  has_learnt_ = true;
}

bool ParallelChecker::learn_from_dispute(const WriteBitmap& write_bitmap) {
  if (write_bitmap.disputed() == nullptr) return true;
  const std::scoped_lock hold(mutex_);
  for (const auto& [region, region_state] : region_states_) {
    if (region_state.written == write_bitmap.disputed()) learn_to_use_lines(region_state);
  }
  return false;
}

bool ParallelChecker::has_room_for(u64 bytes) {
  return nominal_bytes_.fetch_add(bytes, std::memory_order_relaxed) + bytes <= kMostNominalBytes;
}

bool ParallelChecker::follows_earlier_work(const RegionState& state) const {
  if (!launch_->is_dependent()) return state.shadow->can_take(*launch_, state.reads, state.writes);
  return state.shadow->can_take(*launch_, state.early_reads, state.early_writes) &&
         state.shadow->can_take(*launch_->after_wait, state.reads, state.writes);
}

bool ParallelChecker::accept() {
  thread_pool_.for_each(worker_states_.size(), [&](u32 /*worker*/, u64 index) {
    const std::unique_ptr<WriteBitmap>& write_bitmap = worker_states_[index].write_bitmap;
    if (write_bitmap != nullptr) write_bitmap->flush();
    return write_bitmap == nullptr || learn_from_dispute(*write_bitmap);
  });
  if (has_learnt_ || !has_room_for(0)) return false;
  for (const WorkerState& worker_state : worker_states_) {
    for (const auto& [key, use] : worker_state.uses) {
      RegionState& state = *use.region_state;
      (use.writes ? state.writes : state.reads).add(use.span);
      (use.writes ? state.early_writes : state.early_reads).add(use.early_span);
    }
  }
  for (const auto& [region, state] : region_states_) {
    if (!follows_earlier_work(state)) return false;
  }

  launch_->waits.add(waits_);
  journal_->close(detector_.epochs_);
  detector_.keep(journal_, nominal_bytes_);
  for (auto& [region, state] : region_states_) {
    state.shadow->take(journal_, state.number, state.reads, state.writes);
    state.shadow->sync_clocks() = std::move(state.sync_clocks);
  }
  notes_.release_to(findings_);
  return true;
}

}  // namespace warpsan::check
