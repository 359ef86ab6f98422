#include "machine/async/async_step.h"
#include "machine/matrix/footprint.h"
#include "machine/tmem/tmem.h"

namespace warpsan::machine {
namespace {

using Kind = Async::Kind;
using Use = UndefinedUse::Kind;

void use_operands(const AsyncStep& at) {
  const Step& step = at.step;
  const std::vector<lower::Slot>& sources = at.op.sources;
  step.report_use(step.warp.taints[sources[Async::kEnabled]], step.lanes, Use::kBranch);
  const bool has_data = at.op.kind == Kind::kStore || at.op.is_tmem(TmemOp::Kind::kStore);
  const size_t end = has_data ? size_t{Async::kValues} : sources.size();
  for (u32 operand = Async::kTarget; operand < end; ++operand) {
    LaneMask lanes = at.lanes;
    // A copy of nothing does not follow its source's address.
    if (at.op.kind == Kind::kCopy && operand - Async::kSource < 2)
      lanes &= nonzero_lanes(step.registers.read(sources[Async::kAmount]));
    step.report_use(step.warp.taints[sources[operand]], lanes,
                    operand < Async::kAmount ? Use::kAddress : Use::kControlOperand);
  }
}

// Returns whether the piece lies in the same variable as the last.
bool add_nearby(std::vector<ByteRange>& reads, u32 address) {
  if (reads.empty()) return false;
  ByteRange& last = reads.back();
  const u32 begin = address - last.region->address;
  if (u64{begin} + MatrixPieces::kBytes > last.region->size) return false;
  if (begin == last.end) {
    last.end += MatrixPieces::kBytes;
  } else {
    reads.push_back({last.region, begin, begin + MatrixPieces::kBytes, last.lane});
  }
  return true;
}

void add_pieces(Step& step, const MatrixPieces& pieces, std::vector<ByteRange>& reads) {
  static constexpr lower::Access kRead{.space = lower::Space::kShared,
                                       .alignment = MatrixPieces::kBytes,
                                       .route = {.stays_in_block = true, .is_async = true}};
  for (const u32 address : pieces.addresses()) {
    if (add_nearby(reads, address)) continue;
    const RangeRequest request{kRead, first_lane(step.lanes), u64{lower::kSharedWindow} << 32 | address,
                               MatrixPieces::kBytes};
    if (const std::optional<ByteRange> found = expect_range(step, request)) reads.push_back(*found);
  }
}

void for_each_lane(const AsyncStep& at, void (*execute)(const AsyncStep&)) {
  for (const u32 lane : EachLane(at.lanes)) execute(at.with_lanes(lane_bit(lane)));
}

// Libraries let a whole warp issue the same store. Making it once has the same effect.
void copy_for_lanes(const AsyncStep& at) {
  if (at.op.has_mbarrier || at.op.reduces()) return for_each_lane(at, copy_in_bulk);
  for (LaneMask rest = at.lanes; rest != 0;) {
    LaneMask same = rest;
    for (const lower::Slot slot : at.op.sources) {
      const Lanes& values = at.step.registers.read(slot);
      same &= lanes_where([&](u32 lane) { return values[lane] == values[first_lane(rest)]; });
    }
    copy_in_bulk(at.with_lanes(same));
    rest &= ~same;
  }
}

}  // namespace

void AsyncStep::refuse(std::string problem) const {
  tell(step, &AsyncObserver::misused,
       AsyncMisuse{.where = where(), .kind = AsyncMisuse::Kind::kBadOperands, .problem = std::move(problem)});
}

void AsyncStep::refuse(const Error& error) const {
  if (error.kind != Error::Kind::kUnsupported) return refuse(error.message);
  step.fail(Failure::Kind::kUnsupported, "unsupported " + error.message);
}

void AsyncStep::tell_of_copy(const IssueEvent& event) const {
  show_probes_copy(*this, event);
  tell(step, &AsyncObserver::issued, event);
}

bool execute_async(Step& step, const lower::Op& op) {
  const Async& async = step.launch.program.async[op.detail];
  const AsyncStep at{step, async,
                     step.lanes & nonzero_lanes(step.registers.read(async.sources[Async::kEnabled]))};
  if (step.warp.taints.any()) use_operands(at);
  if (at.lanes == 0) return true;
  if (!step.warp.probes.empty()) prepare_probes(at);

  const bool is_for_products = async.queue == lower::Queue::kProducts;
  if (is_for_products && async.kind == Kind::kWait) return wait_for_products(at);
  switch (async.kind) {
    case Kind::kCopy:
      copy_by_lane(at);
      break;
    case Kind::kBulkCopy:
    case Kind::kTensorCopy:
      copy_for_lanes(at);
      return !step.launch.failure;
    case Kind::kCancel:
      for_each_lane(at, try_to_cancel);
      break;
    case Kind::kSeeRefusal:
      step.cta.has_seen_refusal = true;
      break;
    case Kind::kStore:
      for_each_lane(at, store_asynchronously);
      break;
    case Kind::kReplace:
      for_each_lane(at, replace_in_map);
      return !step.launch.failure;
    case Kind::kAcquireMap:
      acquire_maps(at);
      break;
    case Kind::kInit:
    case Kind::kInvalidate:
      set_up_mbarriers(at);
      break;
    case Kind::kSignal:
    case Kind::kArriveForCopies:
      signal_mbarriers(at, op);
      break;
    case Kind::kClusterArrive:
      arrive_in_cluster(at);
      break;
    case Kind::kClusterWait:
      return wait_for_cluster(at);
    case Kind::kRaiseRegisters:
    case Kind::kLowerRegisters:
      return set_registers(at);
    case Kind::kTmem:
      return execute_tmem(at, op);
    default:
      is_for_products ? commit_products(at) : tell(step, &AsyncObserver::executed, at.where(), async);
  }
  return true;
}

void refuse_product(const Step& step, LaneMask lanes, std::string problem) {
  tell(step, &AsyncObserver::misused,
       AsyncMisuse{.where = step.where().with_lanes(lanes),
                   .kind = AsyncMisuse::Kind::kBadOperands,
                   .problem = std::move(problem)});
}

void issue_product(Step& step, const lower::Matrix& matrix) {
  std::vector<ByteRange> reads;
  reads.reserve(MatrixPieces::kMost);
  for (const Factor factor : {Factor::kA, Factor::kB})
    add_pieces(step, wgmma_pieces(step, matrix, factor), reads);
  tell(step, &AsyncObserver::issued, IssueEvent{.where = step.where(), .reads = reads});
}

}  // namespace warpsan::machine
