// What the machine tells the checkers: one event for each warp-wide operation that other threads can see,
// after it has happened. Arithmetic emits none. Checkers judge events, and never change the machine.
#pragma once

#include <span>
#include <vector>

#include "machine/async/mbarrier.h"
#include "machine/async/register_pool.h"
#include "machine/pool_map.h"
#include "machine/region.h"
#include "machine/tmem/columns.h"
#include "support/dim3.h"
#include "support/schedule.h"

namespace warpsan::machine {

// What a store found in memory. An access has a piece for each of its words, or for each narrower element.
struct Overwritten {
  LaneMask defined = 0;                      // the lanes whose bytes were all defined
  LaneMask partly_defined = 0;               // and those of which some may have been
  std::array<u16, kWarpSize> defined_bytes;  // for those: a bit for each byte of the access
  std::array<Lanes, 4> pieces;               // for both
};

// Valid accesses to one region. They took effect in the order of their lanes.
struct AccessEvent {
  Where where;
  const lower::Access* access = nullptr;
  u32 access_index = 0;
  Region* region = nullptr;
  u32 begin = 0;  // no lane touches a byte outside this range
  u32 end = 0;
  const Pattern* pattern = nullptr;
  // For a store, the lanes that wrote the defined bytes that were there already.
  LaneMask unchanged = 0;
  // For a CAS, the lanes that only read, and the bytes of the first word that each of the others changed.
  LaneMask failed = 0;
  std::array<u8, kWarpSize> changed_bytes;
  Overwritten overwritten;

  // Valid for every lane, even one that takes no part.
  u32 offset(u32 lane) const { return begin + pattern->steps[lane]; }
  // For an access of whole words.
  Footprint footprint() const { return {pattern->footprint(access->bytes()), begin / 4, end / 4}; }
};

struct InvalidAccess {
  enum class Reason : u8 {
    kOutOfBounds,
    kFreed,
    kMisaligned,
    kWrongSpace,
    kReadOnly,
    kOverhang,
    kNoSuchBlock,
    kOtherBlock,
    kOutsideMember,  // of its access's Bounds, in valid memory
    kUnassigned,     // in a pool that has no piece near it
  };

  Where where;  // one lane
  const lower::Access* access = nullptr;
  Reason reason = Reason::kOutOfBounds;
  lower::Space space = lower::Space::kGlobal;  // that the address was looked up in
  u64 address = 0;
  u32 bytes = 0;
  const Object* nearest = nullptr;
};

// The lanes that met at a warp collective.
struct CollectiveEvent {
  Where where;
  lower::Collective collective;
  LaneMask named = 0;
  LaneMask live = 0;
};

// In one block.
inline constexpr u32 kMostWarps = 32;
inline constexpr u32 kBarrierCount = 16;

// Lanes of a warp that reached a barrier together.
struct BarrierPart {
  Pc pc;
  LaneMask lanes;
};

// All of a warp's live lanes have reached a barrier.
struct BarrierArrival {
  Where where;
  lower::Barrier barrier;
  u32 id = 0;
  u32 count = 0;  // as given
  std::span<const BarrierPart> parts;
};

struct UndefinedUse {
  enum class Kind : u8 { kBranch, kAddress, kControlOperand, kPrinted };

  Where where;
  Kind kind = Kind::kBranch;
  Taint taint;  // of the first lane
  TaintSource source;
};

// A wait that ended here, but that nothing promises to end.
struct FragileWait {
  enum class Kind : u8 { kOnOwnWarp, kOnLaterBlock, kOnOtherLaunch };

  Where where;  // at the loop's site
  Kind kind = Kind::kOnOwnWarp;
};

// Why some lanes of a stuck launch cannot go on.
struct Wait {
  enum class Kind : u8 {
    kSpin,
    kBarrier,
    kCollective,
    kCluster,    // at its barrier
    kWarpgroup,  // for its other warps to commit their products
    kRegisters,  // at `setmaxnreg.inc`
    kColumns,    // for tensor memory to be freed; the value is how much it needs
    kPeer,       // for the other block of its pair to allocate or free tensor memory too
    kJoin,       // lockstep: for the other side of a branch to get here
    kStarved,    // lockstep: for the other side of a branch to give up the warp
  };

  Where where;
  Kind kind = Kind::kSpin;
  const lower::Loop* loop = nullptr;
  const Object* object = nullptr;  // what a spin reads
  u64 offset = 0;
  u32 value = 0;
  const Mbarrier* mbarrier = nullptr;
  u32 barrier = 0;
  u32 arrived = 0;  // threads, at a barrier
  u32 expected = 0;
  LaneMask named = 0;  // at a collective
  LaneMask missing = 0;
  const RegisterPool* pool = nullptr;
  const TmemAllocations* allocations = nullptr;
};

struct Stall {
  std::vector<Wait> waits;
  u64 resident_blocks = 0;
  u64 unstarted_blocks = 0;
  u64 capacity = 0;   // how many of the launch's blocks an empty device holds
  u32 registers = 0;  // of each thread, if it would hold more blocks without them
};

// Why a launch ended early.
struct Failure {
  enum class Kind : u8 { kTrap, kAssertion, kMisuse, kUnsupported, kLimit, kStepLimit, kInterrupted };

  Kind kind = Kind::kTrap;
  Where where;
  std::string message;
};

class AsyncObserver;

// Each launch has one.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void block_started(u32 block_slot, u64 block) = 0;
  virtual void block_finished(u32 block_slot) = 0;
  virtual void exited(const Where& where) = 0;

  virtual void accessed(const AccessEvent& event) = 0;
  virtual void accessed_invalidly(const InvalidAccess& event) = 0;
  virtual void used_undefined(const UndefinedUse& event) = 0;

  virtual void fenced(const Where& where, lower::Fence fence) = 0;
  // `griddepcontrol`. It never blocks, since a launch runs only after those that it depends on.
  virtual void on_dependency(const Where& /*where*/, lower::DependencyAction /*action*/) {}
  virtual void on_collective(const CollectiveEvent& event) = 0;
  // Lockstep only: these lanes have been running together, and are about to diverge.
  virtual void on_diverge(const Where& where) = 0;
  // Lockstep only: a barrier was executed while the `absent` lanes were on another side of a branch.
  virtual void split_barrier(const Where& where, LaneMask absent) = 0;
  virtual void arrived(const BarrierArrival& event) = 0;
  virtual void barrier_completed(u32 block_slot, u32 id) = 0;

  virtual void waited(const FragileWait& event) = 0;
  // The steering of a rerun has stopped these lanes.
  virtual void delayed(const Where& /*where*/, Delay::When /*when*/) {}

  // Null if it does not follow asynchronous work.
  virtual AsyncObserver* async() { return nullptr; }
};

}  // namespace warpsan::machine
