// The checkers' part in an attempt to run a launch in parallel.
//
// What lies within a block is checked as ever. For global memory there is only a proof that nothing is to be
// found: where it fails, the attempt is given up, and the race checker sees a serial run. A region needs no
// proof while all the instructions that touch it suit each other, as loads do, or atomics. One that only gets
// plain stores has a WriteBitmap, and any other has LineLists. If a proof turns out too weak, the attempt is
// made again, and the kernel's proof hints remember it.
#pragma once

#include <deque>

#include "check/parallel/line_lists.h"
#include "check/parallel/write_bitmap.h"
#include "check/race/detector.h"
#include "machine/parallel/events.h"
#include "support/thread_pool.h"

namespace warpsan::check {

// By access: whether the regions that it touches have needed LineLists. This never changes a result.
using ProofHints = std::vector<bool>;

class ParallelChecker final : public machine::ParallelObserver {
 public:
  ParallelChecker(RaceDetector& detector, Findings& findings, std::shared_ptr<OperationRecord> launch,
                  ProofHints& hints, ThreadPool& thread_pool);
  ~ParallelChecker() override;

  std::unique_ptr<machine::ClusterObserver> new_cluster_observer() override;
  bool accept() override;
  // After a failed attempt.
  bool deserves_another_attempt() const { return has_learnt_; }

 private:
  friend class ClusterChecker;

  // What the launch does with one region.
  struct RegionState {
    Shadow* shadow = nullptr;
    u16 number = 0;
    std::optional<LineLists> lines;
    machine::WordSet* written = nullptr;
    std::vector<u32> accesses;
    SyncClocks sync_clocks;  // changed only between rounds
    Span reads;
    Span writes;
    // The parts of those that a dependent launch's wait does not order.
    Span early_reads;
    Span early_writes;
  };

  // What one worker has seen of one instruction in one region.
  struct Use {
    const machine::Region* region = nullptr;
    RegionState* region_state = nullptr;
    bool writes = false;
    Span span;
    Span early_span;
    std::array<u32, machine::kMostWarps> last_begins{};
  };

  struct alignas(kCacheLine) WorkerState {
    std::vector<Use*> recent;  // by access
    std::map<std::pair<const machine::Region*, u32>, Use> uses;
    Arena visits;
    std::unique_ptr<WriteBitmap> write_bitmap;
  };

  // Null if the attempt has to end.
  Use* find_use(WorkerState& worker_state, const machine::AccessEvent& event);
  RegionState* join(machine::Region& region, u32 access);
  void choose_proof(RegionState& region_state, u32 access);
  void learn_to_use_lines(const RegionState& region_state);
  // Returns whether it has none.
  bool learn_from_dispute(const WriteBitmap& write_bitmap);
  bool has_room_for(u64 bytes);
  bool follows_earlier_work(const RegionState& state) const;

  RaceDetector& detector_;
  Findings& findings_;
  std::shared_ptr<OperationRecord> launch_;
  ProofHints& hints_;
  ThreadPool& thread_pool_;
  const std::vector<lower::Access>& accesses_;
  u32 attempt_;
  bool releases_;
  std::shared_ptr<Journal> journal_;
  std::vector<WorkerState> worker_states_;
  std::vector<std::unique_ptr<BlockRecord>> released_;

  SpinLock mutex_;  // for these four
  std::unordered_map<const machine::Region*, RegionState> region_states_;
  SpeculativeFindings notes_;
  order::WaitRecord waits_;
  bool has_learnt_ = false;

  alignas(kCacheLine) std::atomic<u64> nominal_bytes_ = 0;
};

}  // namespace warpsan::check
