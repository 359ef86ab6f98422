// The race detector's part in one launch: it keeps its blocks' order, and hands their accesses to the
// shadows.
#pragma once

#include "check/race/detector.h"
#include "check/resident_blocks.h"
#include "order/barriers.h"
#include "order/warp_sync.h"

namespace warpsan::check {

class LaunchRaces {
 public:
  // With a `reporter`, its blocks run beside others and keep their own time, and it sees only shared memory.
  LaunchRaces(RaceDetector& detector, std::shared_ptr<OperationRecord> record, RaceReporter* reporter);

  BlockOrder& block(u32 block_slot) { return blocks_[block_slot]; }
  order::BarrierPhases& barriers(u32 block_slot) { return barriers_[block_slot]; }
  const ResidentBlocks& blocks() const { return blocks_; }
  void block_started(u32 block_slot, u64 index);
  void finish() { reporter_.finish(*record_); }

  void accessed(const machine::AccessEvent& event) {
    BlockOrder& order = blocks_[event.where.block_slot];
    order::before_access(order, event);
    if (event.access->route.is_async && is_piece_of_copy(event)) return;
    Shadow& shadow = detector_.shadow_of(*event.region);
    const EpochView view = view_of(order, *event.region);
    Scene scene{*event.region, view, reporter_, async_};
    if (event.access->is_strong()) note_strong_access(event);
    if (const LaneMask lanes = order.l1_cache().load(event))
      shadow.suspect_written(event, lanes, record_->watermark);
    // An access is checked before it acquires: had it come earlier, it would have acquired nothing.
    shadow.access(scene, event,
                  Viewpoint::threads(order, *event.region, event.where.warp, event.where.lanes));
    if (scene.has_rivals) detector_.note_dispute(shadow);
    if (event.access->is_strong() || !shadow.sync_clocks().empty())
      synchronise(event, order, shadow.sync_clocks());
  }

  // The rest is for the checker of asynchronous work.
  void explain_with(const AsyncState& async) { async_ = &async; }
  // After the machine has done the operation's work. The values and `old` are as for Shadow::access.
  void accessed(machine::Region& region, RangeAccess range, const Judge::RangeValues& values,
                const SavedBytes* old, u32 position);
  void suspect(machine::Region& region, Span span) {
    detector_.shadow_of(region).suspect(span, blocks_[region.block_slot].shared_watermark());
  }
  // In global memory, since the launch began: see Judge.
  void for_each_recent_write(machine::Region& region, Span span, const Judge::VisitWrite& visit);

 private:
  EpochView view_of(const BlockOrder& order, const machine::Region& region) const {
    if (!region.is_shared()) return detector_.global_view();
    return {epochs_ != nullptr ? *epochs_ : detector_.epochs_, region.is_private() ? &order : nullptr,
            order.shared_watermark(), true};
  }
  // Such an access is told again as a range, with the operation that it belongs to.
  bool is_piece_of_copy(const machine::AccessEvent& event) const;
  void note_strong_access(const machine::AccessEvent& event);
  static void synchronise(const machine::AccessEvent& event, BlockOrder& order, SyncClocks& sync_clocks);

  RaceDetector& detector_;
  RaceReporter& reporter_;
  std::unique_ptr<EpochTable> cluster_epochs_;  // for a cluster that runs beside others
  EpochTable* epochs_;
  std::shared_ptr<OperationRecord> record_;
  bool has_volatile_stores_;
  bool may_read_stale_lines_;
  ResidentBlocks blocks_;
  std::deque<order::BarrierPhases> barriers_;  // by slot
  const AsyncState* async_ = nullptr;
};

}  // namespace warpsan::check
