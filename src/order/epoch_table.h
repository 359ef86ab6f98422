// Logical time, and whose each moment is.
//
// One counter serves the device. A block takes the next value whenever one of its warps synchronises, and
// stamps its accesses with it. So a time names a block, and through it a launch, and most questions of order
// come down to comparing a time with a watermark.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "order/stream_records.h"

namespace warpsan::order {

// One thread's access, as the shadow remembers it. A time of 0 stands for none.
struct Stamp {
  Time time = 0;
  u32 thread : 10 = 0;
  u32 site : 22 = 0;  // for those who need to keep an instruction with it
};

// The latest time that some threads did a certain thing. Marks serve only to explain a race.
struct Mark {
  Time time = 0;
  Pc pc = 0;
  LaneMask lanes = 0;
  bool is_narrow = false;  // of block or cluster scope
  const machine::Object* object = nullptr;
  u32 warp = 0;  // of a fence or a signal
};

struct Trail {
  Mark fence;
  Mark signal;  // a strong write
  Mark sense;   // a strong read whose value is used
};

// An edge may order all of a thread's earlier accesses, or only its loads.
enum class Reach : u8 { kAll, kLoads };

// A clock may have an agent again under a tag, for a weaker or a stronger thing that is known of its
// accesses.
enum class Tag : u8 {
  kNone,
  kRan,         // they have been executed, though their effects need not be visible
  kInitFenced,  // those that set up mbarriers are visible in the cluster
  // They are visible to each lower::Proxy.
  kSharedProxy,
  kGlobalProxy,
  kTensorMapProxy,  // once it acquires the map that they wrote
  kAcquiredMap,     // the agent is the address of a map, whose writes before its time it has
  // These come from partial edges: see partial_edges.h.
  kLoadsOnly,
  kSharedOnly,        // of any block of the cluster
  kSharedOfRankOnly,  // the first of one for each rank
};

inline constexpr u32 kTagShift = 56;
constexpr u64 tagged(u64 agent, Tag tag) { return agent | u64{static_cast<u8>(tag)} << kTagShift; }
constexpr Tag tag_for(lower::Proxy proxy) {
  return static_cast<Tag>(static_cast<u8>(Tag::kSharedProxy) + static_cast<u8>(proxy));
}
constexpr Tag tag_for_rank(u32 rank) {
  return static_cast<Tag>(static_cast<u8>(Tag::kSharedOfRankOnly) + rank);
}
inline bool has_tags(const Clock& clock) { return clock.has_agent_wider_than(kTagShift); }
inline Clock part_under(const Clock& clock, Tag tag) { return clock.part(tagged(0, tag), kTagShift); }
// What it has under no tag, under this one.
inline Clock put_under(const Clock& clock, Tag tag) {
  return part_under(clock, Tag::kNone).renamed(tagged(0, tag));
}

// Under each of these, accesses are known to have been executed.
inline constexpr std::array kExecutedTags{Tag::kNone, Tag::kRan, Tag::kLoadsOnly};

// What an edge with no release or no acquire passes on.
inline Clock without_effects(const Clock& clock) {
  Clock passed = put_under(clock, Tag::kRan);
  passed.join(part_under(clock, Tag::kLoadsOnly).renamed(tagged(0, Tag::kLoadsOnly) ^ tagged(0, Tag::kRan)));
  passed.join(part_under(clock, Tag::kRan));
  passed.join(part_under(clock, Tag::kInitFenced));
  return passed;
}

struct BlockRecord {
  static constexpr u32 kAgentBits = 20;  // that tell its agents apart
  static constexpr u32 kTmemAgentBits = 12;

  std::shared_ptr<OperationRecord> owner;
  u64 index = 0;
  u32 id = 0;  // a time that is no other block's
  Time start = 0;
  Time clock_offset = 0;  // from the times that clocks have for it, to those of its stamps
  bool is_finished = false;
  bool has_released = false;
  // In a dependent launch: its accesses to global memory after this time have all followed a wait.
  Time early_until = ~Time{0};
  Trail trail;
  // By thread and Reach: barriers order nothing of it from this time on, since it had exited.
  std::vector<std::array<Time, 2>> departures;

  // Nothing in its launch can ever be ordered after its accesses.
  bool is_sealed() const { return is_finished && !has_released; }
  // Every access before the result precedes those that the block made at that time.
  Time watermark_at(Time time) const {
    return time > early_until ? owner->after_wait->watermark : owner->watermark;
  }

  u64 block_agent() const { return u64{id} << kAgentBits; }
  u64 warp_agent(u32 warp, Reach reach) const {
    return block_agent() + 2 + 2 * u64{warp} + static_cast<u64>(reach);
  }
  u64 thread_agent(u32 thread, Reach reach) const { return warp_agent(kWarpSize + thread, reach); }
  // The `cp.async` copies of a thread or a warp have ended, if they were issued before its time.
  u64 thread_copies_agent(u32 thread) const { return block_agent() + 0x1000 + thread; }
  u64 warp_copies_agent(u32 warp) const { return block_agent() + 0x2000 + warp; }
  // The times of these two count the groups of products, and the phases, that have ended.
  u64 warpgroup_agent(u32 warp) const { return block_agent() + 0x3000 + warp / lower::kWarpsInWarpgroup; }
  u64 mbarrier_agent(u32 address) const { return block_agent() + 0x10000 + address / 8; }
  // And the times of these count `tcgen05` operations: see tmem_order.h. All have ended but for the issues.
  u64 first_tmem_agent() const { return block_agent() + 0x4000; }
  u64 tmem_commits_agent(u32 thread) const { return first_tmem_agent() + thread; }
  u64 tmem_issues_agent(u32 thread) const { return first_tmem_agent() + 0x400 + thread; }
  u64 tmem_transfers_agent(u32 warp, bool loads) const {
    return first_tmem_agent() + (loads ? 0x800 : 0x840) + warp;
  }
  u64 tmem_allocations_agent(u32 warp) const { return first_tmem_agent() + 0x880 + warp; }

  // The narrowest scope that has both.
  lower::Scope scope_with(const BlockRecord& other) const;
  // Whether a barrier of the whole block at `barrier` orders the access.
  bool barrier_covers(Time barrier, Stamp stamp, bool is_load) const {
    return stamp.time < barrier &&
           (departures.empty() || stamp.time < departures[stamp.thread][is_load ? 1 : 0]);
  }
  // The clock's time for one of its agents, as its stamps count time.
  Time time_in(const Clock& clock, u64 agent) const {
    const Time time = clock.at(agent);
    return time != 0 ? time + clock_offset : 0;
  }
  bool is_known_to(const Clock& clock, Stamp stamp, bool is_load, Tag tag = Tag::kNone) const;
};

class EpochTable {
 public:
  static constexpr Time kLast = ~Time{0} - 2;

  std::shared_ptr<OperationRecord> begin(const Operation& operation, std::optional<LaunchInfo> launch);
  std::shared_ptr<BlockRecord> begin_block(std::shared_ptr<OperationRecord> owner, u64 index);

  // Throws std::overflow_error if time runs out.
  Time tick(const std::shared_ptr<BlockRecord>& block) {
    if (latest_block_ != block.get()) begin_run(block);
    return tick();
  }
  // For blocks that keep their own time. Returns the first of `count` times.
  Time reserve(u64 count);
  // Says whose the reserved times are. The blocks are in the order of their starts.
  void assign(const std::vector<std::shared_ptr<BlockRecord>>& blocks);
  [[noreturn]] static void run_out();
  Time now() const { return now_; }
  // For an epoch table that serves one cluster at a time.
  void forget_blocks() {
    runs_.clear();
    latest_block_ = nullptr;
  }
  // All times from this one on are the block's.
  Time own_since(const BlockRecord& block) const {
    return latest_block_ == &block ? runs_.back().start : now_ + 1;
  }
  // For a time that is not dead.
  const BlockRecord& block_at(Time time) const { return *runs_[run_at(time)].block; }

  // Accesses before this time precede everything still to come.
  Time dead_watermark() const {
    return std::min(first_unsettled_ != 0 ? first_unsettled_ : now_ + 1, alive_from_);
  }
  // Holds that watermark back, until it is called again with kLast.
  void keep_alive_from(Time time) { alive_from_ = time; }
  bool is_settled_until(Time time) const { return is_all_settled() || first_unsettled_ > time; }
  bool is_all_settled() const { return first_unsettled_ == 0; }
  void settle(const StreamClock& past);
  // Starts time again if much of it is used and all is dead. Every stamp then has to be forgotten.
  bool rewind();

  // Of the operations that are not settled.
  size_t record_count() const { return streams_.record_count(); }
  // `mark` has to be called first for each time that is still remembered anywhere. Only their blocks are then
  // kept, with the running ones and those of the launches in `kept_whole`.
  void forget_unmarked(const std::unordered_set<const OperationRecord*>& kept_whole);
  void mark(Time time) {
    if (time >= dead_watermark()) runs_[run_at(time)].is_marked = true;
  }

 private:
  struct Run {
    Time start = 0;
    bool is_marked = false;
    std::shared_ptr<BlockRecord> block;
  };

  Time tick() {
    if (now_ == kLast) run_out();
    return ++now_;
  }
  void begin_run(const std::shared_ptr<BlockRecord>& block);
  size_t run_at(Time time) const;

  Time now_ = 1;
  Time first_unsettled_ = 0;
  Time alive_from_ = kLast;
  std::vector<Run> runs_;                      // by start; up to half may be dead
  const BlockRecord* latest_block_ = nullptr;  // of the last run
  mutable size_t recent_run_ = 0;
  StreamRecords streams_;
  std::shared_ptr<OperationRecord> latest_operation_;
};

}  // namespace warpsan::order
