// Shuffles, votes, matches, reductions and __syncwarp. A collective completes when all the live lanes of its
// mask have reached one of the same kind and mask, which under independent scheduling may be at other sites.
#include <algorithm>

#include "machine/async/async.h"
#include "machine/matrix/matrix.h"
#include "machine/ops/ops.h"
#include "support/simd.h"

namespace warpsan::machine {
namespace {

using lower::Collective;
using Kind = Collective::Kind;

constexpr u32 kMostOperands = 3;

// The operands of the lanes that meet, and what they get.
struct Meeting {
  Collective collective;
  LaneMask lanes = 0;
  std::array<const Lanes*, kMostOperands> operands{};
  std::array<const LaneTaints*, 2> taints{};  // of the first two; the second only for a match
  Lanes values;
  Lanes predicates;
  LaneTaints result_taints;

  LaneMask tainted() const {
    return (taints[0]->lanes() | (taints[1] != nullptr ? taints[1]->lanes() : 0)) & lanes;
  }
};

// PTX ISA, "shfl.sync".
Lanes shuffle_sources(Meeting& meeting) {
  const Lanes b = *meeting.operands[1];
  const Lanes c = *meeting.operands[2];
  const Kind kind = meeting.collective.kind;
  Lanes sources;
  for (s32 lane = 0; lane < static_cast<s32>(kWarpSize); ++lane) {
    const auto amount = static_cast<s32>(b[lane] & 31);
    const auto segment = static_cast<s32>(c[lane] >> 8 & 31);
    const s32 bound = (lane & segment) | (static_cast<s32>(c[lane] & 31) & ~segment);
    s32 source = (lane & segment) | (amount & ~segment);
    if (kind == Kind::kShuffleUp) source = lane - amount;
    if (kind == Kind::kShuffleDown) source = lane + amount;
    if (kind == Kind::kShuffleXor) source = lane ^ amount;
    const bool in_range = kind == Kind::kShuffleUp ? source >= bound : source <= bound;
    meeting.predicates[lane] = in_range ? 1 : 0;
    sources[lane] = in_range ? source : lane;
  }
  return sources;
}

[[gnu::noinline]] void shuffle_taints(Step& step, Meeting& meeting, const Lanes& sources) {
  for (const u32 lane : EachLane(meeting.lanes)) {
    const u32 source = sources[lane];
    if (has_lane(meeting.lanes, source)) {
      meeting.result_taints.set(lane, (*meeting.taints[0])[source]);
      continue;
    }
    const u32 origin = step.launch.taint_source(
        {.kind = TaintSource::Kind::kShuffle, .program = &step.launch.program, .pc = step.pc});
    meeting.values[lane] = 0;
    meeting.result_taints.set(lane, {.bits = ~0U, .source = origin, .detail = source});
  }
}

template <VectorTarget Target>
void shuffle(Step& step, Meeting& meeting) {
  const Lanes sources = shuffle_sources(meeting);
  meeting.values = Simd<Target>::permute(*meeting.operands[0], sources);
  if (meeting.lanes != kAllLanes || meeting.tainted() != 0) shuffle_taints(step, meeting, sources);
}

// Gives every lane's result these undefined bits.
[[gnu::noinline]] void taint_all(Meeting& meeting, u32 bits) {
  const u32 culprit = first_lane(meeting.tainted());
  Taint taint = (*meeting.taints[0])[culprit];
  if (!taint) taint = (*meeting.taints[1])[culprit];
  for (const u32 lane : EachLane(meeting.lanes)) meeting.result_taints.set(lane, taint.with_bits(bits));
}

template <VectorTarget Target>
void vote(Meeting& meeting) {
  const LaneMask yes = Simd<Target>::nonzero(*meeting.operands[0]) & meeting.lanes;
  const LaneMask no = meeting.lanes & ~yes;
  const LaneMask unknown = meeting.tainted();
  const bool surely_yes = (yes & ~unknown) != 0;
  const bool surely_no = (no & ~unknown) != 0;
  const auto give = [&](u32 value, u32 undefined) {
    meeting.values.fill(value);
    if (unknown != 0) taint_all(meeting, undefined);
  };
  switch (meeting.collective.kind) {
    case Kind::kVoteAll:
      return give(no == 0 ? 1 : 0, surely_no ? 0 : 1);
    case Kind::kVoteAny:
      return give(yes != 0 ? 1 : 0, surely_yes ? 0 : 1);
    case Kind::kVoteUniform:
      return give(yes == 0 || no == 0 ? 1 : 0, surely_yes && surely_no ? 0 : 1);
    default:
      return give(yes, unknown);
  }
}

bool is_match(Collective collective) {
  return collective.kind == Kind::kMatchAny || collective.kind == Kind::kMatchAll;
}

void match(Meeting& meeting) {
  const Lanes& low = *meeting.operands[0];
  const Lanes& high = *meeting.operands[1];
  const bool wants_all = meeting.collective.kind == Kind::kMatchAll;
  for (LaneMask rest = meeting.lanes; rest != 0;) {
    const u32 leader = first_lane(rest);
    const LaneMask equal = rest & lanes_where([&](u32 lane) {
                             return ((low[lane] ^ low[leader]) | (high[lane] ^ high[leader])) == 0;
                           });
    blend(meeting.values, broadcast(wants_all && equal != meeting.lanes ? 0 : equal), equal);
    meeting.predicates.fill(equal == meeting.lanes ? 1 : 0);
    rest &= ~equal;
  }
  const LaneMask unknown = meeting.tainted();
  if (unknown == 0) return;
  taint_all(meeting, wants_all ? ~0U : unknown);
  for (const u32 lane : EachLane(unknown)) {
    meeting.result_taints.set(lane, meeting.result_taints[lane].with_bits(meeting.lanes));
  }
}

u32 combine(Collective collective, u32 a, u32 b) {
  const bool is_less = collective.is_signed ? static_cast<s32>(a) < static_cast<s32>(b) : a < b;
  switch (collective.kind) {
    case Kind::kReduceAdd:
      return a + b;
    case Kind::kReduceMin:
      return is_less ? a : b;
    case Kind::kReduceMax:
      return is_less ? b : a;
    case Kind::kReduceAnd:
      return a & b;
    case Kind::kReduceOr:
      return a | b;
    default:
      return a ^ b;
  }
}

void reduce(Meeting& meeting) {
  const Lanes& a = *meeting.operands[0];
  u32 total = a[first_lane(meeting.lanes)];
  for (const u32 lane : EachLane(meeting.lanes & (meeting.lanes - 1)))
    total = combine(meeting.collective, total, a[lane]);
  meeting.values.fill(total);
  if (meeting.tainted() != 0) taint_all(meeting, ~0U);
}

void elect(Meeting& meeting) {
  meeting.values.fill(first_lane(meeting.lanes));
  meeting.predicates.fill(0);
  meeting.predicates[first_lane(meeting.lanes)] = 1;
}

template <VectorTarget Target>
void compute(Step& step, Meeting& meeting) {
  switch (meeting.collective.kind) {
    case Kind::kShuffleUp:
    case Kind::kShuffleDown:
    case Kind::kShuffleXor:
    case Kind::kShuffleIndex:
      return shuffle<Target>(step, meeting);
    case Kind::kVoteAll:
    case Kind::kVoteAny:
    case Kind::kVoteUniform:
    case Kind::kBallot:
      return vote<Target>(meeting);
    case Kind::kMatchAny:
    case Kind::kMatchAll:
      return match(meeting);
    case Kind::kReduceAdd:
    case Kind::kReduceMin:
    case Kind::kReduceMax:
    case Kind::kReduceAnd:
    case Kind::kReduceOr:
    case Kind::kReduceXor:
      return reduce(meeting);
    case Kind::kElect:
      return elect(meeting);
    case Kind::kSyncWarp:
    case Kind::kMatrix:
      return;
  }
}

void write_results(Step& step, const lower::Op& op, const Meeting& meeting, LaneMask lanes) {
  if (op.result_count == 0) return;
  step.write(op.operands.results[1], meeting.predicates, lanes);
  step.write(op.operands.results[0], meeting.values, lanes);
  if (meeting.result_taints.lanes() != 0)
    step.warp.taints.assign(op.operands.results[0], meeting.result_taints, lanes);
}

void announce(Step& step, const Meeting& meeting, LaneMask named) {
  if (!step.warp.probes.empty()) note_cooperation(step.warp, meeting.lanes);
  step.launch.observer->on_collective(
      {step.where().with_lanes(meeting.lanes), meeting.collective, named, step.warp.paths.live()});
}

template <VectorTarget Target>
void meet_at_one_site(Step& step, const lower::Op& op, LaneMask lanes, LaneMask named) {
  Meeting meeting;
  meeting.collective = op.as<Collective>();
  meeting.lanes = lanes;
  for (u32 i = 1; i < op.source_count; ++i) meeting.operands[i - 1] = &step.source(op, i);
  if (op.source_count > 1) meeting.taints[0] = &step.source_taints(op, 1);
  if (is_match(meeting.collective)) meeting.taints[1] = &step.source_taints(op, 2);
  compute<Target>(step, meeting);
  write_results(step, op, meeting, lanes);
  announce(step, meeting, named);
}

void meet_across_sites(Step& step, Collective collective, LaneMask lanes, LaneMask named) {
  const std::vector<lower::Op>& ops = step.launch.program.ops;
  std::array<Lanes, kMostOperands> operands{};
  std::array<LaneTaints, kMostOperands> taints;
  for (const Path& path : step.warp.paths.all) {
    const lower::Op& op = ops[path.pc];
    for (u32 i = 1; i < op.source_count && (path.lanes & lanes) != 0; ++i) {
      blend(operands[i - 1], step.source(op, i), path.lanes & lanes);
      taints[i - 1].assign(step.source_taints(op, i), path.lanes & lanes);
    }
  }
  Meeting meeting{.collective = collective,
                  .lanes = lanes,
                  .operands = {operands.data(), &operands[1], &operands[2]},
                  .taints = {taints.data(), is_match(collective) ? &taints[1] : nullptr}};
  compute<VectorTarget::kPortable>(step, meeting);
  for (const Path& path : step.warp.paths.all) {
    if ((path.lanes & lanes) != 0) write_results(step, ops[path.pc], meeting, path.lanes & lanes);
  }
  announce(step, meeting, named);
}

// The lanes that have met may still be on several paths, none of which can do the operation alone.
void execute_matrix_together(const Step& meeting, LaneMask lanes) {
  const lower::Op& next = meeting.launch.program.ops[meeting.pc + 1];
  const bool is_async =
      next.code == lower::Code::kAsync && meeting.launch.program.async[next.detail].needs_whole_warp();
  if (next.code != lower::Code::kMatrix && !is_async) return;
  Step step = meeting;
  step.follow({.pc = meeting.pc + 1, .lanes = lanes});
  if (is_async) {
    execute_async(step, next);
  } else {
    execute_matrix(step, next);
  }
  step.warp.paths.advance(lanes);
}

struct CollectiveOperation {
  template <VectorTarget Target>
  static bool run(Step& step, const lower::Op& op) {
    const auto collective = op.as<Collective>();
    if (step.warp.taints.any()) {
      step.use(op, 0, step.lanes, UndefinedUse::Kind::kControlOperand);
      for (u32 i = 2; i < op.source_count && collective.is_shuffle(); ++i) {
        step.use(op, i, step.lanes, UndefinedUse::Kind::kControlOperand);
      }
    }
    const Lanes masks = collective.has_mask ? step.source(op, 0) : broadcast(step.lanes);
    LaneMask waiting = 0;
    for (LaneMask rest = step.lanes; rest != 0;) {
      const LaneMask named = masks[first_lane(rest)];
      const LaneMask same = rest & Simd<Target>::where([&](u32 lane) { return masks[lane] == named; });
      rest &= ~same;
      // Lockstep cannot wait. Nor is there any sense in waiting, where a lane is missing from its own mask.
      const bool is_complete = (named & step.warp.paths.live() & ~same) == 0;
      if (is_complete || step.launch.is_lockstep || (same & ~named) != 0) {
        meet_at_one_site<Target>(step, op, same, named);
      } else {
        waiting |= same;
      }
    }
    if (waiting == 0) return true;
    wait(step, waiting);
    return false;
  }

  [[gnu::noinline]] static void wait(Step& step, LaneMask waiting) {
    Paths& paths = step.warp.paths;
    paths.all.back().pc = step.pc;
    paths.all.back().state = Path::State::kAtCollective;
    paths.advance(step.lanes & ~waiting);
    resolve_collectives(step);
  }
};

}  // namespace

CollectiveHandler* collective_handler(VectorTarget target) {
  return Vectorised<CollectiveOperation, CollectiveHandler>::pick(target);
}

void resolve_collectives(Step& step) {
  Paths& paths = step.warp.paths;
  LaneMask rest = paths.lanes_in(Path::State::kAtCollective);
  if (rest == 0) return;
  Lanes masks{};
  Lanes kinds{};
  Lanes sites{};
  for (const Path& path : paths.all) {
    if (path.state != Path::State::kAtCollective) continue;
    const lower::Op& op = step.launch.program.ops[path.pc];
    blend(masks, step.source(op, 0), path.lanes);
    blend(kinds, broadcast(op.detail), path.lanes);
    blend(sites, broadcast(path.pc), path.lanes);
  }
  while (rest != 0) {
    const u32 leader = first_lane(rest);
    const auto collective = std::bit_cast<Collective>(kinds[leader]);
    const bool is_matrix = collective.kind == Kind::kMatrix;
    const LaneMask same = rest & lanes_where([&](u32 lane) {
                            return masks[lane] == masks[leader] && kinds[lane] == kinds[leader] &&
                                   (!is_matrix || sites[lane] == sites[leader]);
                          });
    rest &= ~same;
    if ((masks[leader] & paths.live() & ~same) != 0) continue;
    step.pc = sites[leader];
    meet_across_sites(step, collective, same, masks[leader]);
    paths.advance(same);
    if (is_matrix) execute_matrix_together(step, same);
  }
}

}  // namespace warpsan::machine
