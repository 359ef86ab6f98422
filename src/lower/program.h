// A kernel, ready to run: one flat list of decoded operations, with what the analyses learnt about it.
//
// Calls are gone. Most are inlined; recursive and address-taken functions have one body that is entered and
// left by ordinary branches, with each lane's return address and saved registers in its own registers and
// local memory. So a lane's whole control state is its position in `ops`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isa/atomic.h"
#include "isa/computation.h"
#include "lower/async.h"
#include "lower/matrix.h"
#include "ptx/syntax.h"
#include "source/location.h"

namespace warpsan::lower {

using isa::Slot;
using Pc = u32;  // an index into Program::ops
inline constexpr u32 kNone = ~u32{0};

// The first of a program's computations copies one slot.
inline constexpr u32 kCopyComputation = 0;

inline constexpr Slot kZeroSlot = 0;
inline constexpr Slot kOneSlot = 1;

// The address of a module's function, by its index.
constexpr u64 function_address(u64 index) { return (u64{kCodeWindow} << 32) + 16 * (index + 1); }

// Bytes after each local frame that belong to nothing, so that an overrun is seen.
inline constexpr u32 kFrameGap = 64;
// Shared variables start at multiples of this.
inline constexpr u32 kSharedGranule = 128;

enum class Code : u8 {
  kCompute,    // `detail` indexes Program::computations
  kSpecial,    // `detail` is a Special
  kLoad,       // for these five, `detail` indexes Program::accesses and the sources are as below
  kCheckLoad,  // says which lanes keep the value of an earlier speculative kLoad
  kHoldLoad,   // puts that off until a kKeepLoads; its values are both halves of a key
  kStore,
  kAtomic,
  // `detail` is a packed Keeping; sources: the first of some keys, less `offset`, their number, and a
  // predicate
  kKeepLoads,   // sources: the first key, less `offset`, and the number of keys
  kFence,       // `detail` is a packed Fence
  kDependency,  // `detail` is a DependencyAction
  kBarrier,     // `detail` is a packed Barrier; sources: id, thread count, predicate
  kCollective,  // `detail` is a packed Collective; sources: mask, then its operands
  kMatrix,      // `detail` indexes Program::matrices, which has its slots
  kActiveMask,
  kAsync,       // `detail` indexes Program::async, which has its sources
  kEnterFrame,  // sources: a local address and a size
  kAllocate,    // from the heap; sources: both halves of the size
  kFree,        // sources: both halves of the address
  // For these two, the sources are both halves of a handle, then a layer and three coordinates.
  kTexture,  // and a level of detail; `offset` is a packed Fetch, and `detail` indexes its first access
  kSurface,  // gives an address, and whether to access it; `detail` is a packed SurfaceAccess
  kQuery,    // sources: both halves of a handle, and a level; `detail` is a TextureQuery
  kPrintf,   // sources: the addresses of the format and the arguments
  kSleep,
  kJoin,      // lanes that parted at a branch may wait here for each other
  kLoopHead,  // `detail` indexes Program::loops
  // The rest end a basic block.
  kJump,
  kBranch,  // source: a predicate; `detail` is a packed Branch
  kExit,
  kTrap,
  kAssertFail,   // sources: the addresses of the message, the file and the function, then the line
  kUnsupported,  // `detail` indexes Program::messages
};

// The sources of a memory operation.
inline constexpr u32 kAddressLow = 0;
inline constexpr u32 kAddressHigh = 1;
inline constexpr u32 kGuard = 2;
inline constexpr u32 kFirstValue = 3;

enum class Special : u8 {
  // These differ between warps or over time.
  kTidX,
  kTidY,
  kTidZ,
  kCtaidX,
  kCtaidY,
  kCtaidZ,
  kClusterIdX,
  kClusterIdY,
  kClusterIdZ,
  kClusterCtaidX,
  kClusterCtaidY,
  kClusterCtaidZ,
  kClusterRank,
  kWarpId,
  kSmId,
  kClock,  // has one or two results
  kGlobalTimer,
  // These are the same for all warps of a launch, and so are constants.
  kLaneId,
  kLanemaskEq,
  kLanemaskLt,
  kLanemaskLe,
  kLanemaskGt,
  kLanemaskGe,
  kNtidX,
  kNtidY,
  kNtidZ,
  kNctaidX,
  kNctaidY,
  kNctaidZ,
  kNclusteridX,
  kNclusteridY,
  kNclusteridZ,
  kClusterNctaidX,
  kClusterNctaidY,
  kClusterNctaidZ,
  kClusterSize,
  kIsExplicitCluster,
  kSmCount,
  kDynamicSharedSize,
  kTotalSharedSize,
  kGridId,
  kGridWorkspaceHigh,
  kGridWorkspaceLow,
};

struct Constant {
  enum class Kind : u8 { kLiteral, kParameter, kSpecial };

  Kind kind = Kind::kLiteral;
  u32 value = 0;  // the literal, the offset of a parameter's word, or a Special

  auto operator<=>(const Constant&) const = default;
};

// A load that is held under a local address has its value there. Other keys begin here.
inline constexpr u32 kFirstRegisterKey = 1U << 30;

// The ways in which a load can be no more than a first guess for an atomic.
enum class Guess : u8 {
  kNotOne,
  kSeed,     // of a CAS loop on its word
  kPretest,  // it decides whether to try one kind of atomic on its word
  kProbe,    // it chooses the slot on which to try a CAS
};

class StopTest;

// What a read-modify-write instruction does.
struct AtomicTraits {
  bool is_bare = false;       // an `atom` with no ordering qualifier
  bool is_reduction = false;  // `red`, which returns nothing and so acquires nothing
  bool is_cas = false;
  bool adds = false;  // add, inc or dec
  bool is_integer_sum = false;
  bool is_exchange = false;
  bool replaces = false;       // cas, exch, min, max, and or or
  bool is_packed = false;      // on two halves, each of which is an access of its own
  std::optional<u32> literal;  // the operand that it puts in place, if that is a constant
  isa::AtomicArithmetic arithmetic;
  std::array<Slot, 3> last_sources{};  // of a 16-byte CAS, for which its operation has no room
};

// What the program does with the value that was read. The dependence analysis fills this in.
struct ValueUse {
  bool is_discarded = false;    // nothing uses it
  bool is_speculative = false;  // a load that counts only at its kCheckLoad, if it has one
  bool is_poll = false;         // a strong read that is repeated until its value lets the thread go on
  bool steers = false;          // a volatile load that decides which barriers its thread reaches
  bool claims_slot = false;     // a CAS that follows a Guess::kProbe
  bool is_retried = false;      // a CAS in a loop whose exit depends on it
  bool is_consumed = false;     // a weak load whose value is needed before its block signals
  Guess guess = Guess::kNotOne;
  Scope guess_scope = Scope::kGpu;  // the narrowest of the atomics that it is for
  u8 expected_words = 0;            // of a probe: a bit for each word that only tells the CAS what to expect
  isa::AtomicUpdate* guarded = nullptr;  // the atomic that a Guess::kPretest is for
  const StopTest* stop_test = nullptr;   // for a volatile load of a stop flag
};

// How an access gets to memory, where that is not as an ordinary load or store does.
struct Route {
  bool stays_in_block = false;    // `.shared::cta`, which cannot reach a peer
  bool is_async = false;          // a piece of an asynchronous copy, as seen when that is issued
  bool is_proxied = false;        // and it reads through another proxy than ordinary writes use
  bool tests_mbarrier = false;    // a load whose value source is a parity, and whose result is a predicate
  bool sets_up_mbarrier = false;  // the store of `mbarrier.init` or `mbarrier.inval`
};

// The local variable, or the array in a struct, that an access has to stay in. See member_bounds.cpp.
struct Bounds {
  Space space = Space::kShared;  // or local
  u32 begin = 0;
  u32 size = 0;
  // For a member of any element of an array: it repeats at this distance.
  u32 stride = 0;
  bool is_member = false;
  std::string name;

  bool operator==(const Bounds&) const = default;
};

// An instruction that touches memory.
struct Access {
  enum class Kind : u8 { kLoad, kStore, kAtomic };

  Kind kind = Kind::kLoad;
  Space space = Space::kGeneric;
  Order order = Order::kWeak;
  Scope scope = Scope::kGpu;
  u8 element_bytes = 4;
  u8 elements = 1;
  u8 alignment = 4;
  bool sign_extends = false;
  bool is_volatile = false;
  bool is_read_only = false;  // ld.global.nc
  bool bypasses_l1 = false;   // .cg or .cv
  ValueUse use;
  Route route;
  AtomicTraits atomic;
  Pc pc = 0;
  u32 bounds = kNone;  // into Program::bounds

  u32 bytes() const { return u32{element_bytes} * elements; }
  // What it reads or writes indivisibly, if it is strong.
  u32 atomic_bytes() const { return atomic.is_packed ? 2 : element_bytes; }
  bool may_be_global() const { return space == Space::kGlobal || space == Space::kGeneric; }
  bool is_strong() const { return order != Order::kWeak; }
  // A read whose result is unused tells its thread nothing. Such an atomic might as well be a `red`.
  bool observes() const {
    return !atomic.is_reduction && (!use.is_discarded || (kind == Kind::kLoad && acquires()));
  }
  // Outside the memory model, as old code expects.
  bool acquires_without_fence() const {
    return kind != Kind::kStore && (is_volatile || atomic.is_bare) && observes();
  }
  bool acquires() const { return order == Order::kAcquire || order == Order::kAcqRel; }
  bool releases() const { return order == Order::kRelease || order == Order::kAcqRel; }
};

// What becomes of the held loads, in the lanes whose predicate is true.
struct Keeping {
  bool checks = true;  // those with the keys; otherwise they are dropped
  bool drops_others = false;
  bool negated = false;  // the predicate
  u8 unused = 0;
};

struct Fence {
  Scope scope = Scope::kGpu;
  bool acquires = true;
  bool releases = true;
  bool is_restricted =
      false;  // to shared memory: the block's own for a release, the cluster's for an acquire
};

// `griddepcontrol`
enum class DependencyAction : u8 { kWait, kLaunchDependents };

struct Barrier {
  enum class Kind : u8 { kSync, kArrive, kPopc, kAnd, kOr };

  Kind kind = Kind::kSync;
  bool aligned = true;
  bool has_count = false;
  u8 unused = 0;

  bool reduces() const { return kind >= Kind::kPopc; }
};

struct Collective {
  enum class Kind : u8 {
    kSyncWarp,
    kShuffleUp,  // shuffles take a value, a lane and a clamp, and give a value and a predicate
    kShuffleDown,
    kShuffleXor,
    kShuffleIndex,
    kVoteAll,
    kVoteAny,
    kVoteUniform,
    kBallot,
    kMatchAny,  // matches take both halves of a value
    kMatchAll,
    kReduceAdd,
    kReduceMin,
    kReduceMax,
    kReduceAnd,
    kReduceOr,
    kReduceXor,
    kElect,
    kMatrix,  // the whole warp meets at one site, for a tensor-core instruction
  };

  Kind kind = Kind::kSyncWarp;
  bool has_mask = true;  // false for the forms from before Volta, which take the active lanes
  bool is_signed = false;
  u8 unused = 0;

  bool is_shuffle() const { return kind >= Kind::kShuffleUp && kind <= Kind::kShuffleIndex; }
};

struct Geometry {
  u8 dimensions : 2 = 1;
  bool is_layered : 1 = false;
  bool is_cube : 1 = false;
  u8 unused : 4 = 0;
};

inline constexpr u32 kLayer = 2;
inline constexpr u32 kFirstCoordinate = 3;
inline constexpr u32 kLevel = 6;

// The size of a texel is known only when it is read, so a fetch has an access for each: 1 to 16 bytes.
inline constexpr u32 kTexelSizes = 5;

struct Fetch {
  Geometry geometry;
  bool has_integer_coordinates = false;
  bool gathers = false;  // one channel of four texels
  u8 channel = 0;
};

struct SurfaceAccess {
  enum class Outside : u8 { kTrap, kClamp, kZero };

  Geometry geometry;
  Outside outside = Outside::kTrap;
  u16 bytes = 0;
};

enum class TextureQuery : u8 { kWidth, kHeight, kDepth };

struct Branch {
  bool negated = false;      // taken by the lanes whose predicate is false
  bool to_dead_end = false;  // the taken side does nothing but return or trap
  bool retries_cas = false;  // it ends a CAS loop, and so does not count as using the value
  bool ends_call = false;    // it chooses where a function that is not inlined comes back
};

struct Op {
  isa::Handler* compute = nullptr;
  isa::Operands operands;
  Code code = Code::kCompute;
  u8 result_count = 0;
  u8 source_count = 0;
  u32 weight = 0;  // how many PTX instructions are counted when it runs
  u32 detail = 0;
  s32 offset = 0;     // added to an address
  Pc target = kNone;  // of a jump or a branch
  Pc join = kNone;    // a branch's immediate post-dominator, or where a call comes back

  template <typename Packed>
  Packed as() const {
    return std::bit_cast<Packed>(detail);
  }
  bool falls_through() const { return code < Code::kJump || code == Code::kBranch; }
  bool reads_time() const {
    const auto special = static_cast<Special>(detail);
    return code == Code::kSpecial && (special == Special::kClock || special == Special::kGlobalTimer);
  }
};

// What decides whether a loop ever ends. Two passes through its head with equal `slice` registers, while
// nothing that `slice_reads` read has changed, prove that it goes round for ever.
struct Loop {
  Pc head = 0;
  Pc last = 0;  // the highest position in it
  Pc site = 0;  // where a report points: the read that it waits on, or else its branch
  u32 parent = kNone;
  bool polls = false;  // its exits depend on a strong read, so another thread may end it
  bool timed = false;  // its exits depend on a clock
  bool slice_is_timed = false;
  bool has_barrier = false;  // of the block
  Pc hoisted_load = kNone;   // for an empty loop: the load before it that decided whether to enter
  std::vector<Slot> slice;
  std::vector<Pc> slice_reads;  // sorted, as are the next two
  // Writes whose values depend on more than the slice, and what else they depend on.
  std::vector<Pc> unsteady_writes;
  std::vector<Pc> value_reads;
  std::vector<Slot> value_slots;
  bool values_timed = false;
};

// A store, a copy or a tensor-core product that cannot be issued until a load has returned its value.
struct LoadUse {
  static constexpr u32 kOldest = 3;

  Pc user = 0;
  u32 load = 0;  // into Program::accesses; or for tensor memory, into Program::async
  u32 age = 0;   // the load has run at least this often since it gave the value
};

struct SharedVariable {
  std::string name;  // mangled
  u32 offset = 0;
  u32 size = 0;
  bool is_dynamic = false;   // its size comes with the launch
  bool is_reserved = false;  // the system's area, which cooperative groups uses
};

struct Parameter {
  u32 offset = 0;
  u32 size = 0;
};

// Where an operation came from.
struct Origin {
  const ptx::Instruction* instruction = nullptr;
  u32 context = 0;  // index into Program::contexts
};

// One copy of a function's body.
struct Context {
  const ptx::Function* function = nullptr;
  Origin call;  // has no instruction for the kernel itself
};

// Refers to its module, which has to outlive it.
struct Program {
  const ptx::Module* module = nullptr;
  std::string name;  // demangled
  std::vector<Op> ops;
  std::vector<Origin> origins;  // one for each op
  std::vector<Context> contexts;
  std::vector<Constant> constants;  // the first slots
  u32 slot_count = 0;
  std::vector<Slot> unwritten_slots;  // may be read before they are written
  std::vector<isa::Computation> computations;
  std::vector<Access> accesses;
  std::vector<Bounds> bounds;
  std::vector<std::shared_ptr<const StopTest>> stop_tests;
  std::vector<Async> async;
  std::vector<Matrix> matrices;
  std::vector<LoadUse> load_uses;       // by user; only in a kernel with bulk copies into shared memory
  std::vector<LoadUse> tmem_load_uses;  // the same for tensor memory
  std::vector<Loop> loops;              // parents come first
  std::vector<std::string> messages;
  std::vector<SharedVariable> shared;
  std::vector<Parameter> parameters;
  u32 parameter_bytes = 0;
  u32 static_shared_bytes = 0;
  u32 local_bytes = 0;  // without recursion
  bool has_consumed_loads = false;
  bool maps_to_peers = false;
  bool sets_registers = false;  // it has `setmaxnreg`

  // The source position of an operation, with its stack and its PTX.
  source::SourceLocation site(Pc pc) const;
  // Whether two operations are one, or copies with the same source position and inlining chain.
  bool same_source(Pc first, Pc second) const;
  // Whether control can pass from one operation to the other in one or more steps.
  bool leads_to(Pc from, Pc to) const;
};

}  // namespace warpsan::lower
