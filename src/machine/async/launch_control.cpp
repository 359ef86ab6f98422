// One lane's `clusterlaunchcontrol.try_cancel`. Its response is written as a bulk load's bytes are.
#include <cstring>

#include "machine/async/async_step.h"
#include "machine/pending_clusters.h"

namespace warpsan::machine {
namespace {

// Returns the first block of the cluster that now will not start.
std::optional<Dim3> cancel_for(const Launch& launch, const Cta& cta) {
  if (launch.pending_clusters == nullptr) return std::nullopt;
  const Clustering clustering = launch.config.clustering();
  const std::optional<u64> cluster = launch.pending_clusters->take_beside(clustering.cluster_of(cta.block));
  if (!cluster) return std::nullopt;
  return clustering.grid.position_of(clustering.block_at(*cluster, 0));
}

// A refusal names no block, so those of its words are undefined.
void write_response(Step& step, const ByteRange& to, std::optional<Dim3> block) {
  const Dim3 place = block.value_or(Dim3{0, 0, 0});
  const std::array<u32, lower::kResponseBytes / 4> words{place.x, place.y, place.z, block ? 1U : 0U};
  std::memcpy(to.data(), words.data(), sizeof words);
  to.region->define_range(to.begin, sizeof words);
  if (block) return;
  const u32 source = step.launch.taint_source(
      {.kind = TaintSource::Kind::kRegister, .program = &step.launch.program, .pc = step.pc});
  for (u32 word = 0; word < lower::kIsCancelledWord; ++word)
    to.region->set_taint(to.begin + 4 * word, 4, {.bits = ~0U, .source = source});
}

void respond(const AsyncStep& at, u64 target, u64 mbarrier, std::optional<Dim3> block) {
  const u32 lane = first_lane(at.lanes);
  const std::optional<ByteRange> to =
      expect_range(at.step, {at.access(at.op.target_access), lane, target, at.op.number, at.op.number});
  if (to) {
    tell(at.step, &AsyncObserver::overwriting, *to);
    write_response(at.step, *to, block);
  }
  complete_on_mbarrier(at, {.writes = to ? std::span(&*to, 1) : std::span<const ByteRange>()}, mbarrier,
                       at.op.number);
}

}  // namespace

void try_to_cancel(const AsyncStep& at) {
  const Cta& cta = at.step.cta;
  if (cta.has_seen_refusal) at.refuse("its block has already seen such a request fail");
  const std::optional<Dim3> block = cancel_for(at.step.launch, cta);
  const u64 target = at.wide(Async::kTarget, first_lane(at.lanes));
  const u64 mbarrier = at.wide(Async::kMbarrier, first_lane(at.lanes));
  if (!at.op.multicasts) return respond(at, target, mbarrier, block);
  for (u32 rank = 0; rank < cta.cluster.size(); ++rank)
    respond(at, address_in_block(at.step, target, rank), address_in_block(at.step, mbarrier, rank), block);
}

}  // namespace warpsan::machine
