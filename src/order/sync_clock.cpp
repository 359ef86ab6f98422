#include "order/sync_clock.h"

namespace warpsan::order {

using lower::Scope;

SyncClock::Key SyncClock::key_for(const BlockRecord& block) {
  return {block.owner->start, block.owner->launch->clustering().cluster_of(block.index), block.index};
}

Released SyncClock::read_by(const BlockRecord& reader, Scope reach, bool is_clustered) const {
  reach = std::min(reach, last_scope_);
  Released read;
  if (reach == Scope::kGpu) read.wide = wide_.clock();
  if (by_block_.empty()) return read;
  const auto [launch, cluster, own] = key_for(reader);
  for (auto next = by_block_.lower_bound({launch, cluster, 0});
       next != by_block_.end() && next->first < Key(launch, cluster + 1, 0); ++next) {
    if (is_clustered && reach != Scope::kCta) read.middle.join(next->second.released.middle);
    if (std::get<2>(next->first) == own) read.narrow = next->second.released.narrow;
  }
  return read;
}

// A narrow atomic is morally strong with no access from outside its block or cluster. So only their releases
// pass through it, and they get further only by way of a later, wider atomic from within.
void SyncClock::keep_only_within(Scope narrowest, const BlockRecord& writer) {
  std::erase_if(by_block_,
                [&](const auto& entry) { return entry.second.block->scope_with(writer) > narrowest; });
  wide_ = {};
  for (const auto& [key, entry] : by_block_) wide_.join(entry.released.wide);
}

void SyncClock::write(const std::shared_ptr<BlockRecord>& writer, Scope scope, const Released& released) {
  if (const Scope narrowest = std::min(last_scope_, scope); narrowest != Scope::kGpu)
    keep_only_within(narrowest, *writer);
  last_scope_ = scope;
  wide_.join(released.wide);
  if (released.narrow.is_empty()) return;

  writer->has_released |= !released.wide.is_empty() || !released.middle.is_empty();
  if (by_block_.size() >= prune_at_) {
    std::erase_if(by_block_, [](const auto& entry) { return entry.second.block->is_finished; });
    prune_at_ = 2 * by_block_.size() + 2;
  }
  Entry& own = by_block_[key_for(*writer)];
  if (own.block == nullptr) own.block = writer;
  own.released.join(released);
}

}  // namespace warpsan::order
