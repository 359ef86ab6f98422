#include "check/race/launch_races.h"

#include "order/release.h"

namespace warpsan::check {

LaunchRaces::LaunchRaces(RaceDetector& detector, std::shared_ptr<OperationRecord> record,
                         RaceReporter* reporter)
    : detector_(detector),
      reporter_(reporter != nullptr ? *reporter : detector.reporter_),
      cluster_epochs_(reporter != nullptr && record->launch->cluster_size() > 1
                          ? std::make_unique<EpochTable>()
                          : nullptr),
      epochs_(reporter != nullptr ? cluster_epochs_.get() : &detector.epochs_),
      record_(std::move(record)),
      has_volatile_stores_(std::ranges::any_of(record_->launch->program->accesses,
                                               [](const lower::Access& access) {
                                                 return access.is_volatile &&
                                                        access.kind == lower::Access::Kind::kStore;
                                               })),
      may_read_stale_lines_(detector.has_idioms_ && order::may_read_stale_lines(*record_)) {
  // Its times are compared with the watermarks of the launch.
  if (cluster_epochs_ != nullptr) cluster_epochs_->reserve(record_->start);
  if (record_->is_dependent())
    dependency_ = std::make_unique<order::GridDependency>(*record_, reporter != nullptr);
}

void LaunchRaces::block_started(u32 block_slot, u64 index) {
  const bool runs_beside_others = epochs_ != &detector_.epochs_;
  if (block_slot == blocks_.size())
    blocks_.add(std::make_unique<BlockOrder>(epochs_, runs_beside_others, detector_.has_idioms_));
  barriers_.resize(blocks_.size());
  barriers_[block_slot] = {};
  const u32 rank = block_slot % record_->launch->cluster_size();
  if (rank == 0 && cluster_epochs_ != nullptr) cluster_epochs_->forget_blocks();
  blocks_[block_slot].start(record_, index, blocks_[block_slot - rank]);
  blocks_[block_slot].l1_cache().reset(may_read_stale_lines_);
  if (dependency_ != nullptr) dependency_->block_started(blocks_[block_slot], block_slot);
}

void LaunchRaces::block_finished(u32 block_slot) {
  blocks_[block_slot].finish();
  if (dependency_ != nullptr) dependency_->block_finished(block_slot);
}

void LaunchRaces::finish() {
  reporter_.finish(*record_);
  if (dependency_ != nullptr) dependency_->finish();
}

bool LaunchRaces::is_piece_of_copy(const machine::AccessEvent& event) const {
  const lower::Async& op = record_->launch->async_at(event.where.pc);
  return op.copies() && (op.kind != lower::Async::Kind::kTensorCopy || event.access_index != op.map_access);
}

void LaunchRaces::accessed(machine::Region& region, RangeAccess range, const Judge::RangeValues& values,
                           const SavedBytes* old, u32 position) {
  const AsyncOp& async_op = *range.async_op;
  BlockOrder& order = blocks_[async_op.where.block_slot];
  Shadow& shadow = detector_.shadow_of(region);
  const EpochView view = view_of(order, region);
  Scene scene{region, view, reporter_, async_};
  Viewpoint issuers = viewpoint_of(order, region, async_op.where.warp, async_op.issuers(range.lane), nullptr);
  if (region.is_tensor_memory()) {
    issuers.tmem_op = &async_op;
    issuers.tmem_op_writes = range.writes();
  }
  shadow.access(scene, std::move(range), issuers, values, old, position);
  if (scene.has_rivals) detector_.note_dispute(shadow);
}

void LaunchRaces::for_each_recent_write(machine::Region& region, Span span, const Judge::VisitWrite& visit) {
  detector_.shadow_of(region).for_each_recent_write(span, record_->start, detector_.global_view(), visit);
}

void LaunchRaces::synchronise(const machine::AccessEvent& event, BlockOrder& order, SyncClocks& sync_clocks) {
  if (order::synchronises(order, event, sync_clocks)) order::synchronise(order, event, sync_clocks);
  if (event.access->is_strong()) order::after_strong_access(order, event);
}

void LaunchRaces::note_strong_access(const machine::AccessEvent& event) {
  const bool may_meet_volatile_store = has_volatile_stores_ || !record_->follows_all_earlier();
  if (event.access->use.steers || (event.access->use.is_poll && may_meet_volatile_store))
    reporter_.note_read(*record_, event);
}

}  // namespace warpsan::check
