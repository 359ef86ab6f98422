// Marks barriers, fences, strong accesses, collectives and asynchronous work, and what cannot be run.
#include <fmt/format.h>

#include <algorithm>

#include "listing/marker.h"

namespace warpsan::listing {
namespace {

using lower::Async;

template <typename Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> words) {
  return words.begin()[static_cast<size_t>(value)];
}

class OpMarker {
 public:
  OpMarker(Marker& marker, Pc pc)
      : marker_(marker),
        program_(marker.program),
        pc_(pc),
        op_(program_.ops[pc]),
        instruction_(*program_.origins[pc].instruction) {}

  void run() {
    switch (op_.code) {
      case lower::Code::kLoad:
      case lower::Code::kStore:
      case lower::Code::kAtomic:
        return mark_access(program_.accesses[op_.detail]);
      case lower::Code::kFence:
        return mark_fence(op_.as<lower::Fence>());
      case lower::Code::kDependency:
        return add(Kind::kFence, "{}",
                   pick(static_cast<lower::DependencyAction>(op_.detail),
                        {"waits for the kernels that this one depends on", "lets dependent kernels start"}));
      case lower::Code::kBarrier:
        return mark_barrier(op_.as<lower::Barrier>());
      case lower::Code::kCollective:
        return mark_collective(op_.as<lower::Collective>());
      case lower::Code::kAsync:
        return mark_async(program_.async[op_.detail]);
      case lower::Code::kUnsupported:
        return mark_unsupported();
      default:
        return;
    }
  }

 private:
  using Kind = Mark::Kind;

  template <typename... Args>
  void add(Kind kind, fmt::format_string<Args...> format, Args&&... args) {
    marker_.listing.add(instruction_, kind, fmt::format(format, std::forward<Args>(args)...));
  }

  // The first of these that the instruction has as a modifier.
  std::string_view modifier_among(std::initializer_list<std::string_view> modifiers) const {
    const auto found = std::ranges::find_first_of(modifiers, instruction_.modifiers);
    return found == modifiers.end() ? "" : *found;
  }

  std::optional<u32> literal_in(lower::Slot slot) const {
    if (slot >= program_.constants.size()) return std::nullopt;
    const auto [kind, value] = program_.constants[slot];
    return kind == lower::Constant::Kind::kLiteral ? std::optional(value) : std::nullopt;
  }

  // The machine has one device, and so keeps no system scope apart from it.
  std::string_view scope_name(lower::Scope scope) const {
    if (!modifier_among({"sys"}).empty()) return "system scope";
    return pick(scope, {"block scope", "cluster scope", "device scope"});
  }

  void mark_access(const lower::Access& access) {
    if (!access.is_strong()) return;
    const std::string memory = marker_.memory_of(pc_, access.space);
    const std::string_view order = pick(access.order, {"weak", "relaxed", "acquire", "release", "acq_rel"});
    if (access.route.tests_mbarrier)
      return add(Kind::kMbarrier, "tests a phase of {}, {}, {}", memory, order, scope_name(access.scope));
    std::string action = access.kind == lower::Access::Kind::kLoad ? "load from" : "store to";
    if (access.is_volatile) return add(Kind::kVolatile, "{} {}", action, memory);
    if (access.kind == lower::Access::Kind::kAtomic)
      action = fmt::format(
          "{} on", modifier_among({"add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"}));
    add(Kind::kAtomic, "{} {}, {}, {}", action, memory, order, scope_name(access.scope));
  }

  void mark_fence(lower::Fence fence) {
    const std::string_view one_way = fence.acquires ? "acquire" : "release";
    add(Kind::kFence, "{}, {}", fence.acquires && fence.releases ? "acquire and release" : one_way,
        scope_name(fence.scope));
  }

  void mark_barrier(lower::Barrier barrier) {
    const std::optional<u32> id = literal_in(op_.operands.sources[0]);
    const std::optional<u32> count = literal_in(op_.operands.sources[1]);
    const std::string some = count ? fmt::format("{} threads", *count) : "a computed number of threads";
    add(Kind::kBarrier, "{}, for {}{}", id ? fmt::format("id {}", *id) : "a computed id",
        barrier.has_count ? some : "the whole block",
        pick(barrier.kind, {"", "; arrives and does not wait", "; counts a predicate", "; ands a predicate",
                            "; ors a predicate"}));
  }

  void mark_collective(lower::Collective collective) {
    const std::optional<u32> mask = literal_in(op_.operands.sources[0]);
    std::string lanes = mask ? fmt::format("mask {:#010x}", *mask) : "a computed mask";
    if (mask == kAllLanes) lanes = "the whole warp";
    if (!collective.has_mask) lanes = "whichever lanes are active";
    const std::string_view action =
        pick(collective.kind,
             {"warp barrier", "shuffle up", "shuffle down", "shuffle by xor", "shuffle by index", "vote",
              "vote", "vote", "ballot", "match", "match", "reduction", "reduction", "reduction", "reduction",
              "reduction", "reduction", "election", "tensor-core step"});
    add(Kind::kCollective, "{}, for {}", action, lanes);
  }

  void mark_signal(const Async& async) {
    const bool has_bytes = async.sources[Async::kExtra] != lower::kZeroSlot;
    std::string_view action = async.delivers ? "delivers bytes to" : "expects bytes at";
    if (async.arrives) action = has_bytes ? "expects bytes and arrives at" : "arrives at";
    add(Kind::kMbarrier, "{} {}{}, {}, {}", action, mbarrier(), async.drops ? " for the last time" : "",
        async.is_relaxed ? "relaxed" : "release", scope_name(async.scope));
  }

  void mark_copy(const Async& async) {
    const std::string_view what =
        pick(async.kind, {"copy", "bulk copy", "tensor copy", "request to cancel a cluster", "store"});
    add(Kind::kAsync, "{}{}, which ends {}", what,
        async.reduces() ? " that reduces by " + async.reduction : std::string(),
        async.has_mbarrier ? "at an mbarrier" : "with its group");
  }

  std::string mbarrier() { return marker_.memory_of(pc_, lower::Space::kShared); }

  void mark_tmem(const lower::TmemOp& op) {
    if (op.kind == lower::TmemOp::Kind::kCommit)
      return add(Kind::kMbarrier, "arrives at {} once this thread's work in tensor memory has ended",
                 mbarrier());
    if (op.is_fence()) return add(Kind::kFence, "for work in tensor memory");
    const std::string_view action = pick(
        op.kind,
        {"allocates tensor memory", "frees tensor memory", "gives up the right to allocate tensor memory",
         "load from tensor memory, which ends with a wait", "store to tensor memory, which ends with a wait",
         "waits for loads from tensor memory", "waits for stores to tensor memory",
         "copy into tensor memory, which ends with a commit",
         "shift in tensor memory, which ends with a commit",
         "product in tensor memory, which ends with a commit"});
    add(Kind::kAsync, "{}{}", action, op.is_for_pair() ? ", for a pair of blocks" : "");
  }

  void mark_async(const Async& async) {
    const std::string_view work = pick(async.queue, {"copies", "bulk copies", "products"});
    switch (async.kind) {
      case Async::Kind::kCopy:
      case Async::Kind::kBulkCopy:
      case Async::Kind::kTensorCopy:
      case Async::Kind::kCancel:
      case Async::Kind::kStore:
        return mark_copy(async);
      case Async::Kind::kCommit:
        return add(Kind::kAsync, "closes a group of {}", work);
      case Async::Kind::kWait:
        return add(Kind::kAsync, "waits for {}{}{}", work, async.frees_source_only ? " to be read" : "",
                   async.number == 0 ? "" : fmt::format(", but for the latest {}", groups(async.number)));
      case Async::Kind::kProxyFence:
        return add(Kind::kFence, "between proxies, for {}", proxies(async.number));
      case Async::Kind::kAcquireMap:
        return add(Kind::kFence, "between proxies, for one tensor map");
      case Async::Kind::kInitFence:
        return add(Kind::kFence, "releases the set-up of mbarriers, cluster scope");
      case Async::Kind::kInit:
        return add(Kind::kMbarrier, "sets up {}, for {}", mbarrier(), arrivals(async));
      case Async::Kind::kInvalidate:
        return add(Kind::kMbarrier, "invalidates {}", mbarrier());
      case Async::Kind::kSignal:
        return mark_signal(async);
      case Async::Kind::kArriveForCopies:
        return add(Kind::kMbarrier, "arrives at {} once this thread's copies have ended", mbarrier());
      case Async::Kind::kClusterArrive:
        return add(Kind::kBarrier, "for the cluster; arrives, {}", async.is_relaxed ? "relaxed" : "release");
      case Async::Kind::kClusterWait:
        return add(Kind::kBarrier, "for the cluster; waits");
      case Async::Kind::kRaiseRegisters:
        return add(Kind::kBarrier, "waits for its block's pool, to have {} registers", async.number);
      case Async::Kind::kTmem:
        return mark_tmem(async.tmem);
      case Async::Kind::kLowerRegisters:
      case Async::Kind::kReplace:
      case Async::Kind::kSeeRefusal:
      case Async::Kind::kTouch:
        return;
    }
  }

  static std::string groups(u32 count) { return count == 1 ? "group" : fmt::format("{} groups", count); }

  static std::string proxies(u32 bits) {
    std::vector<std::string_view> names;
    for (const lower::Proxy proxy :
         {lower::Proxy::kShared, lower::Proxy::kGlobal, lower::Proxy::kTensorMap}) {
      if ((bits >> static_cast<u32>(proxy) & 1) != 0)
        names.push_back(pick(proxy, {"shared memory", "global memory", "tensor maps"}));
    }
    return fmt::to_string(fmt::join(names, " and "));
  }

  std::string arrivals(const Async& async) const {
    const std::optional<u32> count = literal_in(async.sources[Async::kAmount]);
    return count ? report::counted(*count, "arrival", "arrivals") : "a computed number of arrivals";
  }

  void mark_unsupported() {
    // A call through a pointer has one too, in case the pointer is bad.
    const auto is_register = [](const ptx::Operand& each) {
      return each.kind == ptx::Operand::Kind::kRegister;
    };
    if (instruction_.opcode == "call" && std::ranges::any_of(instruction_.operands, is_register)) return;
    std::string_view message = program_.messages[op_.detail];
    constexpr std::string_view kRepeated = "unsupported ";
    if (message.starts_with(kRepeated)) message.remove_prefix(kRepeated.size());
    add(Kind::kUnsupported, "{}", message);
  }

  Marker& marker_;
  const lower::Program& program_;
  Pc pc_;
  const lower::Op& op_;
  const ptx::Instruction& instruction_;
};

}  // namespace

void mark_synchronisation(Marker& marker) {
  for (Pc pc = 0; pc < marker.program.ops.size(); ++pc) {
    if (marker.program.origins[pc].instruction != nullptr) OpMarker(marker, pc).run();
  }
}

}  // namespace warpsan::listing
