#include "check/race/detector.h"

#include "check/race/access_check.h"

namespace warpsan::check {

void RaceDetector::keep(std::shared_ptr<Journal> journal, u64 nominal_bytes) {
  // Each worker leaves some room unused, and each block has a record.
  constexpr u64 kSlack = 256 << 10;
  const u64 bytes = nominal_bytes + kSlack + sizeof(BlockRecord) * journal->launch().launch->grid.volume();
  journals_.emplace_back(std::move(journal), bytes);
  journal_bytes_ += bytes;
}

void RaceDetector::discard_settled_journals() {
  for (; !journals_.empty() && journals_.front().first->launch().is_settled; journals_.pop_front()) {
    journals_.front().first->discard();
    journal_bytes_ -= journals_.front().second;
  }
}

void RaceDetector::shorten_journals(machine::GlobalMemory& memory, ThreadPool& thread_pool) {
  if (journal_bytes_ <= shorten_at_) return;
  // Journals may also take the room that cells would.
  shorten_at_ = kFreeJournalBytes;
  memory.for_each_region([&](machine::Region& region) {
    if (region.notes != nullptr) shorten_at_ += Shadow::of(region).cell_bytes_for_journals();
  });
  if (journal_bytes_ <= shorten_at_) return;

  // The newest stay, since they often make all the others redundant.
  constexpr u64 kShareKept = 4;
  for (; journal_bytes_ > shorten_at_ / kShareKept; journals_.pop_front())
    journal_bytes_ -= journals_.front().second;
  const Time kept_from = journals_.empty() ? ~Time{0} : journals_.front().first->launch().start;
  memory.for_each_region([&](machine::Region& region) {
    if (region.notes != nullptr)
      Shadow::of(region).replay_journals(global_horizon(), kept_from, &thread_pool);
  });
}

LaunchRaces::LaunchRaces(RaceDetector& detector, std::shared_ptr<OperationRecord> record,
                         RaceReporter* reporter)
    : detector_(detector),
      reporter_(reporter != nullptr ? *reporter : detector.reporter_),
      cluster_epochs_(reporter != nullptr && record->launch->cluster_size() > 1
                          ? std::make_unique<EpochTable>()
                          : nullptr),
      epochs_(reporter != nullptr ? cluster_epochs_.get() : &detector.epochs_),
      record_(std::move(record)),
      first_sites_(detector.sites_.first_sites(*record_->launch->program)),
      has_volatile_stores_(
          std::ranges::any_of(record_->launch->program->accesses, [](const lower::Access& access) {
            return access.is_volatile && access.kind == lower::Access::Kind::kStore;
          })) {
  // Its times are compared with the watermarks of the launch.
  if (cluster_epochs_ != nullptr) cluster_epochs_->reserve(record_->start);
}

void LaunchRaces::block_started(u32 block_slot, u64 index) {
  const bool runs_beside_others = epochs_ != &detector_.epochs_;
  if (block_slot == blocks_.size())
    blocks_.add(std::make_unique<BlockOrder>(epochs_, runs_beside_others, detector_.has_idioms_));
  const u32 rank = block_slot % record_->launch->cluster_size();
  if (rank == 0 && cluster_epochs_ != nullptr) cluster_epochs_->forget_blocks();
  blocks_[block_slot].start(record_, index, blocks_[block_slot - rank]);
}

void LaunchRaces::check_cells(const machine::AccessEvent& event, u32 site, const BlockOrder& order) {
  const Horizon horizon{detector_.sites_, epochs(), nullptr, 0, detector_.vectors_};
  AccessCheck(event, site, order, horizon, reporter_).run();
}

void LaunchRaces::synchronise(const machine::AccessEvent& event, BlockOrder& order, SyncClocks& sync_clocks) {
  if (order.synchronises(event, sync_clocks)) {
    for (const u32 lane : EachLane(event.where.lanes)) order.synchronise(event, lane, sync_clocks);
  }
  if (!event.access->is_strong()) return;
  order.after_strong_access(event);
  const bool may_meet_volatile_store = has_volatile_stores_ || !record_->follows_all_earlier();
  if (!event.access->use.is_poll || !may_meet_volatile_store) return;
  for (const u32 lane : EachLane(event.where.lanes)) {
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
      reporter_.note_poll(*record_, event.region->address + event.offset(lane) + byte);
    }
  }
}

}  // namespace warpsan::check
