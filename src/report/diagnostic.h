// Findings and gaps once they are worded: what a process sends, and what every format of report shows.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "source/location.h"
#include "support/dim3.h"
#include "support/integers.h"
#include "support/result.h"

namespace warpsan::report {

enum class Kind : u8 {
  kDataRace,
  kDeadlock,
  kBarrierDivergence,
  kBarrierMisuse,
  kWarpMask,
  kInvalidAccess,
  kUninitializedRead,
  kFailedAssertion,
};

enum class Severity : u8 { kError, kNote };

using source::Access;
using source::Frame;
using source::SourceLocation;
using source::Stack;
using source::Thread;

// One thing that some threads did. A list of them is in the order in which they happened.
struct Step {
  enum class Kind : u8 { kRead, kWrite, kAtomic, kFence, kBarrier, kHeld, kWait, kFault };

  Kind kind = Kind::kRead;
  std::string track;  // its row in a timeline: "warp 1", "block (1,0,0), warp 0"; empty for every row
  std::string text;   // stands alone: "warp 1 reads shared `fits` and gets 1"
  Frame place;
  bool is_key = false;  // one of the racing accesses, or the fault itself

  bool operator==(const Step&) const = default;
};

// The sites of a race, which name the later access first, in the order in which they happened.
std::vector<Step> steps_of(const std::vector<SourceLocation>& sites);

// Some lanes of one warp that a hang has stopped.
struct Waiter {
  Dim3 block;
  u32 warp = 0;
  u32 lanes = 0;               // a bit for each
  u32 site = 0;                // where they are, as an index into the finding's sites
  std::string awaits;          // "barrier 0", "shared `lock`", "lanes 1-31"
  std::vector<u32> waits_for;  // the other waiters that would have to move first, where that is known
};

// The rerun of a launch, under another schedule, that shows a finding.
struct Rerun {
  u64 launch = 0;  // counted from 1 in its process
  u64 schedule = 0;
  std::string token;        // for `--replay`
  bool is_needed = true;    // the base schedule does not show the finding
  std::string consequence;  // of a race's order, as a sentence; may be empty
  std::vector<Step> story;
};

struct Finding {
  Kind kind = Kind::kDataRace;
  Severity severity = Severity::kError;
  std::string kernel;   // demangled, with no parameters or return type
  std::string message;  // a headline that stands alone
  u64 count = 1;
  std::vector<SourceLocation> sites;  // the first is the primary one
  std::vector<std::string> notes;     // facts, in order
  std::vector<std::string> help;      // repairs; lines after an entry's first are code, shown as they are
  std::string process;                // the command line; filled in by the `warpsan` command
  std::vector<Step> timeline;         // of a race: the two accesses, and the synchronisation round them
  std::vector<Waiter> waiters;        // of a hang; a sample, if there are many
  std::optional<Rerun> rerun;
  u32 run = 0;  // in a merged report of several runs, the one that it comes from

  // Of a race between two accesses: the rule that it comes under, as in "same-value", and the smallest thing
  // that both sides belong to, which is one of kExtents.
  std::string conflict;
  std::string within;
  std::set<std::string> other_kernels;  // that have the same finding, on the same lines
  bool is_advisory = false;             // a note that `--strict` leaves a note
  bool is_promoted = false;             // a note that `--strict` has made an error
};

// From the narrowest.
inline constexpr std::array<std::string_view, 5> kExtents{"thread", "warp", "block", "launch", "device"};

// Equal for findings of one kind, severity and conflict about the same source lines.
std::string identity_of(const Finding& finding);
// For two with one identity: records in the first that it stands for the second as well.
void add_kernels(Finding& finding, const Finding& repeat);

// Something that went unchecked. It makes a run incomplete. The JSON report lists these as `reasons`.
struct Gap {
  enum class Cause : u8 { kInvalidInput, kUnsupported, kLimit, kProgramFailed, kInternalError, kCrash };

  Cause cause = Cause::kUnsupported;
  std::string message;
  std::optional<SourceLocation> site;
  std::vector<std::string> help;
  std::vector<std::string> notes;
  std::string process;  // filled in by the `warpsan` command; empty if it concerns the whole run
};

Gap::Cause cause_of(Error::Kind kind);

// The names that reports use: "data-race", "error", "invalid-input".
std::string_view name_of(Kind kind);
std::string_view name_of(Severity severity);
std::string_view name_of(Gap::Cause cause);
std::string_view name_of(Step::Kind kind);

struct Progress {
  std::string kernel;
  u64 blocks_done = 0;
  u64 blocks = 0;
};

// What `--schedules` and `--replay` have tried.
struct Exploration {
  u64 launches = 0;        // that were rerun
  u64 fixed_launches = 0;  // that had nothing to reorder
  u64 random_schedules = 0;
  u64 aimed_schedules = 0;
  u64 replayed_launches = 0;
  u64 fingerprint = 0;  // of every launch's code and shape, by which shards of one run know each other

  Exploration& operator+=(const Exploration& other);
};

// What `--gpu` has done.
struct Screening {
  u64 launches_without_ptx = 0;
  u64 judged_launches = 0;
  u64 reused_clearances = 0;
  u64 provoked_launches = 0;  // reruns with delays
  u64 changed_results = 0;    // of those

  Screening& operator+=(const Screening& other);
};

// Totals for one process so far.
struct Totals {
  u64 launches = 0;
  u64 unfinished_launches = 0;  // requested, but not yet run to their end or judged
  u64 unchecked_launches = 0;   // that a filter excluded
  u64 used_filters = 0;         // a bit for each of Selection::kernels
  u64 warp_instructions = 0;
  bool timing_dependent = false;  // several host threads, or a kernel that waited on host-visible memory
  bool used_lockstep = false;
  Exploration exploration;
  Screening screening;
};

// Why a launch is saved. The command keeps a faulty one if any process has one.
enum class LaunchChoice : u8 { kFirst, kFaulty };

// Where the checked process sends what it learns, as soon as it learns it. One thread calls it at a time.
class Sink {
 public:
  virtual ~Sink() = default;

  // Ids count from 0 in each process. A finding replaces an earlier one with the same id.
  virtual void finding(u32 id, const Finding& finding) = 0;
  virtual void count(u32 id, u64 count) = 0;
  // It was no fault after all. Only findings about host code are ever retracted.
  virtual void retract(u32 /*id*/) {}
  virtual void gap(const Gap& gap) = 0;
  // Says which kernel had a launch that could not be rerun, and why.
  virtual void unexplored(const std::string& message) = 0;
  // `--schedules auto` could not afford all its reruns of this kernel.
  virtual void over_budget(const std::string& /*kernel*/) {}
  // Cheap enough to call for every launch and every block.
  virtual void totals(const Totals& totals) = 0;
  virtual void progress(const Progress& progress) = 0;
  virtual void launch_file(LaunchChoice /*choice*/, std::string_view /*bytes*/) {}
  // Becomes true when the user wants the run to stop. Null if that cannot happen.
  virtual std::atomic<bool>* interruption() { return nullptr; }
};

}  // namespace warpsan::report
